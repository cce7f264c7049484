"""The models' times for the planned points, and their errors once those are measured."""

import math
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from spmm_cy.analysis.problem import Problem
from spmm_cy.analysis.strata import fixed_strata
from spmm_cy.hardware.machine import Machine
from spmm_cy.kernels.registry import KERNELS
from spmm_cy.prediction.forecast import forecast, prediction_of, work_of
from spmm_study import result_files
from spmm_study.models.registry import MODELS, with_learnt_strata
from spmm_study.models.traffic import modelled_bytes
from spmm_study.report.points import knob_names, settings_text
from spmm_study.report.results import Record, Results, matrix_in

STRATUM = "stratum"
# These differ from stratum and stratum_published only in where the strata's bounds lie.
FIXED_BOUNDS, LEARNT_BOUNDS = "stratum_fixed_bounds", "stratum_published_learnt_bounds"
POINT = [
    *["platform", "experiment", "matrix", "seed", "dtype", "kernel", "build", "n", "threads"],
    *["placement", "binding"],
]
DETAILS = ["low", "high", "gflops", "bottleneck"]  # that only `stratum` has
VALUES = [
    *["model", "predicted_seconds", "measured_seconds", "error", "low_seconds", "high_seconds"],
    *["bottleneck", "rescaled_seconds", "rescaled_error"],
]


def write_forecasts(results: Results, path: str | Path) -> None:
    """Writes every model's time for every planned point except the peers'. It reads no samples."""
    forecasts = [
        each
        for planned in results.point_lists
        if planned["platform"] in results.machines
        for each in _forecasts(planned, results.machines[planned["platform"]])
    ]
    result_files.write(Path(path), {"forecasts": forecasts})


def _forecasts(planned: Record, machine: Machine) -> Iterator[Record]:
    profiles = {
        (matrix["name"], matrix["seed"]): Problem.from_record(matrix["profile"])
        for matrix in planned["matrices"].values()
        if "profile" in matrix
    }
    for point in (point for point in planned["points"] if point["build"] != "peer"):
        matrix = matrix_in(planned, point)
        known = planned | point | {"seed": matrix["seed"]}
        found = {key: known[key] for key in [*POINT, "knobs"]}
        found["seconds"] = {name: model(point, matrix, machine) for name, model in MODELS.items()}
        if (problem := profiles.get((matrix["name"], matrix["seed"]))) and problem.profile:
            problem = problem.with_operands(point["n"], point["dtype"])
            try:
                _add_time_model(found, point, problem, machine)
            except ValueError as why:  # calibration has no costs for it, or it does not apply
                found["not_covered"] = str(why)
        yield found


def _add_time_model(found: Record, point: Record, problem: Problem, machine: Machine) -> None:
    assert problem.profile is not None
    run = {key: point[key] for key in ("threads", "kernel", "build", "knobs", "placement")}
    if point["kernel"] not in KERNELS:  # a study's own: nothing is known of it but that it is CSR
        plain, _ = work_of(problem, machine, point["threads"], "reference")
        found["traffic"] = modelled_bytes(plain, machine.topology)
    work, setting = work_of(problem, machine, **run)
    prediction = prediction_of(work, setting, machine)
    fixed = forecast(problem, machine, **run, strata=fixed_strata(problem.profile.lengths))
    found["traffic"] = modelled_bytes(work, machine.topology)
    found[STRATUM] = {name: getattr(prediction, name) for name in DETAILS}
    found["seconds"] |= {
        STRATUM: prediction.seconds,
        FIXED_BOUNDS: fixed.seconds,
        LEARNT_BOUNDS: with_learnt_strata(point, problem, problem.profile.strata, machine),
    }


def forecasts_by_point(results: Results) -> dict[int, Record]:
    """Maps the index in `results.points` of each point that has a forecast to it."""
    forecasts = {_identity(each): each for each in results.forecasts}
    points = enumerate(map(_identity, results.points[[*POINT, "knobs"]].to_dict("records")))
    return {index: forecasts[point] for index, point in points if point in forecasts}


def predicted_points(results: Results) -> pd.DataFrame:
    """A row for each measured point and model; `point` is its index in `results.points`."""
    found = [
        {"point": index, "model": model, "predicted_seconds": seconds} | each.get(model, {})
        for index, each in forecasts_by_point(results).items()
        for model, seconds in each["seconds"].items()
    ]
    table = pd.DataFrame(found, columns=["point", "model", "predicted_seconds", *DETAILS])
    return table.astype({"point": int} | dict.fromkeys(["predicted_seconds", "low", "high"], float))


def scored_points(results: Results) -> pd.DataFrame:
    """Joins the predictions to the measured times, which happens only here, and adds the errors."""
    predicted = predicted_points(results).drop(columns="gflops")
    names = {"seconds": "measured_seconds", "low": "low_seconds", "high": "high_seconds"}
    table = predicted.join(results.points, on="point").rename(columns=names)
    at_calibration = {
        platform: machine.kernels.get("control_seconds", math.nan)
        for platform, machine in results.machines.items()
    }
    drift = table.control_seconds.astype(float) / table.platform.map(at_calibration).astype(float)
    return table.assign(
        drift=drift,
        error=table.measured_seconds / table.predicted_seconds - 1,
        rescaled_seconds=table.predicted_seconds * drift,
        rescaled_error=table.measured_seconds / (table.predicted_seconds * drift) - 1,
    )


def predictions_table(results: Results) -> pd.DataFrame:
    return scored_points(results)[[*POINT, *knob_names(results.points.knobs), *VALUES]]


def _identity(point: Record) -> tuple[object, ...]:
    return *(point[key] for key in POINT), settings_text(point["knobs"])
