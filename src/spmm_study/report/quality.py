"""Which timing jobs stayed disturbed: as a table, and as the warning that leads the report."""

import pandas as pd

from spmm_study.report.results import Results, count

COLUMNS = [
    *["platform", "job", "disturbed", "reason", "rounds", "rounds_retaken"],
    *["disturbed_share", "seconds_kept", "seconds_lost"],
]


def quality_table(results: Results) -> pd.DataFrame:
    table = pd.DataFrame(results.quality, columns=COLUMNS)
    return table.astype({"disturbed": bool, "rounds": "Int64", "rounds_retaken": "Int64"})


def warnings(results: Results) -> list[str]:
    """One for each platform that has a disturbed job."""
    found = []
    for platform, jobs in quality_table(results).groupby("platform", sort=False):
        disturbed = jobs[jobs.disturbed]
        if len(disturbed):
            worst = disturbed.loc[disturbed.disturbed_share.idxmax()]
            spoilt = " So is every prediction." * ("calibration" in set(disturbed.job))
            found.append(
                f"This run was disturbed: {len(disturbed)} of {count(len(jobs), 'timing job')} on "
                f"{platform} ({', '.join(disturbed.job)}). Their times are unreliable.{spoilt} "
                f"The worst is {worst.job}: {worst.reason}. See tables/quality.csv."
            )
    return found
