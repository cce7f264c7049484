"""Every table by name: results in, a tidy frame out. results/README.md explains each column."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from spmm_cy.kernels.registry import LIBRARY_KERNELS, PUBLISHED
from spmm_study.report.claims.verdicts import claims_table
from spmm_study.report.collapse import collapse_table
from spmm_study.report.columns import INTERNAL
from spmm_study.report.peers import peers_table, summary_table
from spmm_study.report.planner import planner_table
from spmm_study.report.points import PROBE_PARAMETERS, fastest, whole_numbers
from spmm_study.report.predictions import predictions_table
from spmm_study.report.quality import quality_table
from spmm_study.report.results import Paths, Results
from spmm_study.report.scores import scores_table
from spmm_study.report.spreadsheet import write_csv
from spmm_study.report.traffic import traffic_table
from spmm_study.report.vectorisation import vectorisation_table

ROW_STATISTICS = ["row_mean", "row_std", "row_cv", "row_skewness", "row_gini"]


def measurements(results: Results) -> pd.DataFrame:
    return results.points.drop(columns=INTERNAL)


def matrices(results: Results) -> pd.DataFrame:
    rows = [
        {"matrix": name} | {k: joined(v) for k, v in matrix.items() if k not in ("name", "key")}
        for (name, _), matrix in results.matrices.items()
    ]
    first = ["matrix", "seed", "family", "rows", "cols", "nnz", *ROW_STATISTICS]
    columns = dict.fromkeys([*first, *(key for row in rows for key in row)])
    return whole_numbers(pd.DataFrame(rows, columns=list(columns))).sort_values(["matrix", "seed"])


def calibration(results: Results) -> pd.DataFrame:
    rows = [
        {"platform": name, "value_min": min(probe.samples), "value_max": max(probe.samples)}
        | vars(probe)
        | probe.parameters
        for name, machine in results.machines.items()
        for probe in machine.probes
    ]
    columns = ["platform", "probe", "threads", "domain", "value", "unit", "value_min", "value_max"]
    return whole_numbers(pd.DataFrame(rows, columns=[*columns, *PROBE_PARAMETERS]))


def builds(results: Results) -> pd.DataFrame:
    fields = ["compiler", "family", "flags", "isa", "vector_instructions", "hash"]
    rows = [build | {"kernel": (build.get("own") or {}).get("name")} for build in results.builds]
    table = pd.DataFrame(rows, columns=["platform", "variant", *fields, "kernel"])
    return whole_numbers(table.map(joined)).rename(columns={"variant": "build"})


def all_results(results: Results) -> pd.DataFrame:
    """Stoch-Loopline's root sweep in its own terms: mean times, its byte count, row statistics."""
    root = results.points[results.points.experiment == "root"]
    kept = ["platform", "matrix", "rows", "cols", "nnz", "seed", "kernel", "unroll", "window"]
    table = root[[*kept, "build", "placement", "n", "threads"]].assign(
        seconds=root.seconds_mean,
        gflops=root.gflops * root.seconds / root.seconds_mean,
        gbytes_per_s=root.gbytes_per_s_sl * root.seconds / root.seconds_mean,
        checksum=root.checksum,
    )
    statistics = [results.matrix_of(point) for point in root.itertuples()]
    return table.join(pd.DataFrame(statistics, index=root.index, columns=ROW_STATISTICS))


def best_results_by_width(results: Results) -> pd.DataFrame:
    """The paper's choice is among its own kernels, so `tuned` has a column of its own."""
    table = all_results(results).sort_values("gflops", ascending=False, kind="stable")
    best = table[table.kernel.isin(PUBLISHED)].drop_duplicates(["platform", "n"])
    same = ["platform", "matrix", "n", "threads"]
    tuned = table[table.kernel == "tuned"].drop_duplicates(same)[[*same, "gflops"]]
    beside = best.merge(tuned.rename(columns={"gflops": "tuned_gflops"}), on=same, how="left")
    return beside.sort_values(["platform", "n"])


def best_kernels(results: Results) -> pd.DataFrame:
    """Finds the fastest within each experiment, since different jobs were not interleaved."""
    case = ["platform", "experiment", "matrix", "dtype", "n"]
    kept = ["kernel", "settings", "build", "threads", "placement", "gflops", "unstable"]
    points = results.points
    best = fastest(points, case)[[*case, *kept]]
    other = fastest(points[~points.kernel.isin(LIBRARY_KERNELS)], case).set_index(case)[kept]
    return whole_numbers(best.join(other.add_prefix("other_"), on=case))


def drift(results: Results) -> pd.DataFrame:
    control = results.controls
    kept = ["platform", "experiment", "binding", "rounds", "seconds", "seconds_min", "seconds_max"]
    return control[kept].assign(
        drift=control.seconds_max / control.seconds_min, started=control.started
    )


def notices(results: Results) -> pd.DataFrame:
    rows = [sweep | notice for sweep in results.sweeps for notice in sweep["notices"]]
    columns = ["platform", "experiment", "kind", "subject", "reason"]
    return pd.DataFrame(rows, columns=columns).drop_duplicates()


TABLES: dict[str, Callable[[Results], pd.DataFrame]] = {
    "measurements": measurements,
    "matrices": matrices,
    "calibration": calibration,
    "builds": builds,
    "all_results": all_results,
    "best_results_by_N": best_results_by_width,
    "best_kernels": best_kernels,
    "drift": drift,
    "notices": notices,
    "quality": quality_table,
    "vectorisation": vectorisation_table,
    "peers": peers_table,
    "peers_summary": summary_table,
    "planner": planner_table,
    "predictions": predictions_table,
    "model_scores": scores_table,
    "traffic": traffic_table,
    "collapse": collapse_table,
    "claims": claims_table,
}


def write_tables(results: Results, paths: Paths) -> None:
    """Writes to each path the table that its stem names."""
    for path in paths:
        write_csv(TABLES[Path(path).stem](results), path)


def joined(value: Any) -> Any:
    """Formats a list or a mapping as one string, and leaves any other value as it is."""
    if isinstance(value, dict):
        return " ".join(f"{key}={each}" for key, each in value.items())
    return " ".join(map(str, value)) if isinstance(value, list) else value
