"""The bytes that each level of the memory hierarchy supplies: by the time model, and as counted."""

import pandas as pd

from spmm_study.report.points import knob_names
from spmm_study.report.predictions import POINT, forecasts_by_point
from spmm_study.report.results import Results

LEVELS = ["L1", "L2", "L3", "memory"]
# What a level supplies is what the one above it refills.
REFILLS = {"L2": "l1_refills", "L3": "l2_refills"}


def traffic_by_point(results: Results) -> pd.DataFrame:
    """The model's bytes, with the index of `results.points` and a column for each level."""
    found = {index: each.get("traffic", {}) for index, each in forecasts_by_point(results).items()}
    rows = [found.get(index, {}) for index in results.points.index]
    return pd.DataFrame(rows, index=results.points.index, columns=LEVELS, dtype=float)


def traffic_table(results: Results) -> pd.DataFrame:
    points, model = results.points, traffic_by_point(results)
    counts = points.reindex(columns=[*REFILLS.values(), "memory_read_bytes"]).astype(float)
    line = points.platform.map({p.name: p.topology["line_bytes"] for p in results.platforms})
    measured = {level: counts[name] * line for level, name in REFILLS.items()}
    measured["L3"] = measured["L3"].where(model.L3.notna())  # or L2 is refilled from memory
    measured["memory"] = counts.memory_read_bytes
    named = points[[*POINT, *knob_names(points.knobs)]]
    table = pd.concat(
        named.assign(level=level, model_bytes=model[level], measured_bytes=measured.get(level))
        for level in LEVELS
    ).astype({"measured_bytes": float})
    table = table.dropna(how="all", subset=["model_bytes", "measured_bytes"])
    table["ratio"] = table.measured_bytes / table.model_bytes.where(table.model_bytes > 0)
    return table.sort_index(kind="stable").reset_index(drop=True)
