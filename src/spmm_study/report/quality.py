"""What went wrong in timing jobs: disturbances, unread counters, and kernels of two versions."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from spmm_study.report.results import Results, listed, plural
from spmm_study.result_files import KEY, jobs_of

COLUMNS = [
    *["platform", "job", "disturbed", "reason", "rounds", "rounds_retaken"],
    *["disturbed_share", "seconds_kept", "seconds_lost", "started"],
]
NOT_RECORDED = {"disturbed": False, "reason": "not recorded"}  # in files of the first release


def quality_table(results: Results) -> pd.DataFrame:
    jobs = [(name, "calibration", m.provenance) for name, m in results.machines.items()]
    jobs += [(s["platform"], s["experiment"], job) for s in results.sweeps for job in jobs_of(s)]
    rows = [
        {"platform": platform, "job": job, "started": provenance.get("started")}
        | provenance.get("quality", NOT_RECORDED)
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


def uncounted(results: Results) -> Iterator[str]:
    """Gives each platform's reasons once, though each of its points has them."""
    for platform, points in results.points.groupby("platform", sort=False):
        reasons = (why for text in points.counters_reason.dropna() for why in text.split("; "))
        if causes := "; ".join(dict.fromkeys(reasons)):
            yield f"Some counters could not be read on {platform}: {causes}."


def mixed_sources(results: Results) -> Iterator[str]:
    """A study's own kernel may have been edited since another platform timed it."""
    versions: dict[str, dict[str, str]] = defaultdict(dict)
    timed = set(results.points[["platform", "build", "kernel"]].itertuples(index=False, name=None))
    for build in (build for build in results.builds if build.get("own") and KEY in build):
        if (build["platform"], build["variant"], build["own"]["name"]) in timed:
            versions[build["own"]["name"]][build["platform"]] = build[KEY]["kernel"]
    for kernel, by_platform in versions.items():
        if len(set(by_platform.values())) > 1:
            yield f"The kernel {kernel} is not the same code on {listed(by_platform)}."
