"""Which timing jobs stayed disturbed: as a table, and as the warning that leads the report."""

from collections.abc import Iterator

import pandas as pd

from spmm_study.report.results import Results, plural

COLUMNS = [
    *["platform", "job", "disturbed", "reason", "rounds", "rounds_retaken"],
    *["disturbed_share", "seconds_kept", "seconds_lost"],
]
NOT_RECORDED = {"disturbed": False, "reason": "not recorded"}  # in files of the first release


def quality_table(results: Results) -> pd.DataFrame:
    jobs = [(name, "calibration", m.provenance) for name, m in results.machines.items()]
    jobs += [(s["platform"], s["experiment"], s["provenance"]) for s in results.sweeps]
    rows = [
        {"platform": platform, "job": job} | provenance.get("quality", NOT_RECORDED)
        for platform, job, provenance in jobs
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.astype({"disturbed": bool, "rounds": "Int64", "rounds_retaken": "Int64"})


def warnings(results: Results) -> Iterator[str]:
    for platform, jobs in quality_table(results).groupby("platform", sort=False):
        if len(disturbed := jobs[jobs.disturbed]):
            worst = disturbed.loc[disturbed.disturbed_share.idxmax()]
            also = " So is every prediction." if "calibration" in set(disturbed.job) else ""
            yield (
                f"This run was disturbed: {len(disturbed)} of {plural(len(jobs), 'timing job')} on "
                f"{platform} ({', '.join(disturbed.job)}). Their times are unreliable.{also} "
                f"The worst is {worst.job}: {worst.reason}. See tables/quality.csv."
            )
