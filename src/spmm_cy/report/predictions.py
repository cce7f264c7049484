"""Forecasts for the planned points, and their meeting with the measurements afterwards."""

import json
from pathlib import Path

import pandas as pd

from spmm_cy.machine.record import Machine
from spmm_cy.models.catalogue import MODELS
from spmm_cy.report.points import knob_names, settings_text
from spmm_cy.report.results import FORMAT, Paths, Record, Results, matrix_in, read_record

POINT = [
    *["platform", "experiment", "matrix", "seed", "dtype", "kernel", "build", "n", "threads"],
    *["placement", "binding"],
]


def write_forecasts(plans: Paths, machines: Paths, path: str | Path) -> None:
    """Every model's time for every planned point of ours. Plans hold no timings."""
    calibrated = Results.load(machines=machines).machines
    forecasts = [
        _forecast(plan, point, calibrated[plan["platform"]])
        for plan in map(read_record, plans)
        for point in plan["points"]
        if point["build"] != "peer" and plan["platform"] in calibrated
    ]
    Path(path).write_text(json.dumps({"format": FORMAT, "forecasts": forecasts}), encoding="utf-8")


def _forecast(plan: Record, point: Record, machine: Machine) -> Record:
    matrix = matrix_in(plan, point)
    known = plan | point | {"seed": matrix["seed"]}
    seconds = {name: model(point, matrix, machine) for name, model in MODELS.items()}
    return {key: known[key] for key in [*POINT, "knobs"]} | {"seconds": seconds}


def predictions_table(results: Results) -> pd.DataFrame:
    """A row for each measured point and model."""
    points = results.points
    forecasts = {_identity(each): each["seconds"] for each in results.forecasts}
    found = [
        (index, model, seconds)
        for index, point in enumerate(points[[*POINT, "knobs"]].to_dict("records"))
        for model, seconds in forecasts.get(_identity(point), {}).items()
    ]
    predicted = pd.DataFrame(found, columns=["point", "model", "predicted_seconds"])
    table = predicted.join(points, on="point").rename(columns={"seconds": "measured_seconds"})
    table["error"] = table.measured_seconds / table.predicted_seconds - 1
    outcome = ["model", "predicted_seconds", "measured_seconds", "error"]
    return table[[*POINT, *knob_names(points.knobs), *outcome]]


def _identity(point: Record) -> tuple[object, ...]:
    return *(point[key] for key in POINT), settings_text(point["knobs"])
