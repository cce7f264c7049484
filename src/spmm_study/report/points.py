"""Raw samples as a frame: a row for each timed point, with its median, spread and rates."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from spmm_study.models.ceilings import GIGA
from spmm_study.models.registry import Record, problem_of
from spmm_study.models.traffic import sl_bytes, sr_bytes
from spmm_study.report.columns import IDENTITY, INTERNAL, KNOBS, OF_MATRIX, VALUES
from spmm_study.result_files import jobs_of

# A point is unstable when the interquartile range of its rounds is above this share of the median.
UNSTABLE_SPREAD = 0.10
# With fewer single runs, a percentile is merely the slowest of them.
MIN_RUNS = {"seconds_p95": 20, "seconds_p99": 100}
STATISTICS = {"median": "seconds", "mean": "seconds_mean", "best": "seconds_min"}  # their columns

PROBE_PARAMETERS = ["working_set_bytes", "huge_pages", "load_mb_per_s"]
COUNTS = [
    *[*KNOBS, *PROBE_PARAMETERS, "seed", "team", "plan_bytes", "domain", "vector_instructions"],
    *["other_threads", "single_runs"],
]


def points_frame(timed: Iterable[tuple[Record, Record, Record]]) -> pd.DataFrame:
    """Builds the frame from (sweep, point, matrix) triples, with all its columns even if empty."""
    rows = [_row(*each) for each in timed]
    knobs, counters = knob_names(row["knobs"] for row in rows), (row["counters"] for row in rows)
    columns = list(dict.fromkeys([*IDENTITY, *knobs, *VALUES, *chain(*counters), *INTERNAL]))
    frame = pd.DataFrame(rows, columns=columns)
    return whole_numbers(frame).astype({"unstable": bool, "disturbed": bool})


def knob_names(knobs: Iterable[Record]) -> list[str]:
    """Lists the shipped kernels' knobs, and then those of any other kernel."""
    return [*KNOBS, *sorted({name for each in knobs for name in each} - set(KNOBS))]


def settings_text(knobs: Mapping[str, Any]) -> str:
    """Formats the knobs for a reader. Equal knobs give equal text."""
    named = (item for item in sorted(knobs.items()) if item != ("split", "rows"))  # as published
    return ", ".join(f"{name} {value}" for name, value in named)


def whole_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """Keeps an integer column whole where some rows lack a value: tile 16, not 16.0."""
    found = [name for name in frame if name in COUNTS and frame[name].dtype == float]
    return frame.astype(dict.fromkeys(found, "Int64"))


def fastest(points: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Selects the fastest row of each group, in the points' own order."""
    return points.sort_values("seconds", kind="stable").drop_duplicates(by).sort_index()


def _control_recipe(sweep: Record, point: Record) -> str:
    """Controls tie two jobs together only if they ran the same code."""
    job = next((j for j in jobs_of(sweep) if j.get("started") == point.get("started")), {})
    return str(job.get("control", ""))


def _row(sweep: Record, point: Record, matrix: Record) -> dict[str, Any]:
    samples = np.asarray(point["seconds"], dtype=float)
    low, q1, median, q3, high = np.quantile(samples, [0, 0.25, 0.5, 0.75, 1])
    spread = (q3 - q1) / median
    checksums = point.get("checksums") or [point["checksum"]]
    problem = problem_of(point, matrix)
    return {
        "started": sweep["provenance"].get("started"),  # an older file is all of one job
        "counters": {},
        "control_recipe": _control_recipe(sweep, point),
        **point,
        **point["knobs"],
        **{name: np.nan if n is None else n for name, n in point.get("counters", {}).items()},
        **{key: sweep[key] for key in ("platform", "experiment")},
        **{key: matrix.get(key) for key in OF_MATRIX},
        # Two machines may round a generator's numbers differently, so its parameters identify it.
        "pattern": str(
            sorted((matrix.get("parameters") or {}).items()) or matrix.get("content_hash")
        ),
        "seconds": median,
        "gflops": problem.flops / median / GIGA,
        "gbytes_per_s": sr_bytes(problem) / median / GIGA,
        "gbytes_per_s_sl": sl_bytes(problem) / median / GIGA,
        "checksum_spread": (max(checksums) - min(checksums)) / (abs(checksums[0]) or 1),
        "unstable": spread > UNSTABLE_SPREAD,
        "spread": spread,
        "disturbed": point.get("disturbed", False),
        "rounds_retaken": len(point.get("discarded_seconds", ())),
        "seconds_min": low,
        "seconds_q1": q1,
        "seconds_mean": samples.mean(),
        "seconds_q3": q3,
        "seconds_max": high,
        "rounds": len(samples),
        **{name: np.nan for name, runs in MIN_RUNS.items() if point.get("single_runs", 0) < runs},
        "settings": settings_text(point["knobs"]),
        "samples": samples,
        "problem": problem,
    }
