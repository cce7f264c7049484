"""A machine file and samples that the first release wrote. write_results.py made them."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from checkout import Checkout
from compatibility.write_plans import matrix

import spmm_cy
from spmm_cy.analysis.problem import Problem
from spmm_cy.prediction.advice import advise, as_text
from spmm_cy.prediction.forecast import forecast

# Columns whose values follow the cost model or the wording, and not the samples alone.
MAY_CHANGE = {
    "measurements": "seconds_p95 seconds_p99",  # left empty if there were too few runs
    "predictions": "predicted_seconds error low_seconds high_seconds bottleneck "
    "rescaled_seconds rescaled_error",
    "model_scores": "value note",
    "collapse": "risk_predicted",
    "notices": "reason",
}


@pytest.fixture(scope="module")
def results(stored):
    return stored("results-6e729e1")


@pytest.fixture
def machine_file(results, tmp_path):
    (tmp_path / "machine.json").write_bytes(results["local/machine.json"])
    return tmp_path / "machine.json"


def leaves(value, path=()):
    """Each number or text in nested JSON, with the keys that lead to it."""
    if not isinstance(value, dict | list):
        return {(path, value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf for key, item in items for leaf in leaves(item, (*path, key))}


def test_a_machine_file_is_saved_again_with_every_field(machine_file, tmp_path):
    spmm_cy.Machine.load(machine_file).save(tmp_path / "again.json")
    old, new = (json.loads(file.read_text()) for file in (machine_file, tmp_path / "again.json"))
    del old["format"]
    assert leaves(old) - leaves(new) == set()


def test_a_machine_file_predicts_each_kernel_that_it_has_costs_for(machine_file):
    for kernel in ("tuned", "reference", "tiled_prefetch", "v1", "v3", "kblocked", "packed"):
        narrow, wide = (
            spmm_cy.predict(matrix(), n, machine=machine_file, kernel=kernel) for n in (4, 512)
        )
        assert 0 < narrow.low <= narrow.seconds <= narrow.high
        assert narrow.seconds < wide.seconds < 1


def test_a_machine_file_plans_and_advises(machine_file):
    A, X = matrix(), np.ones((matrix().shape[1], 16))
    np.testing.assert_allclose(spmm_cy.plan(A, machine=machine_file) @ X, A @ X, atol=1e-4)
    advice = advise(A, spmm_cy.Machine.load(machine_file), 16, None, "float32")
    assert advice["speedup"]["scipy"] > 0 and "calibrate again" in as_text(advice)


def test_its_coefficients_give_about_the_times_that_they_gave(results, machine_file):
    machine = spmm_cy.Machine.load(machine_file)
    planned = json.loads(results["local/plans/width.json"])
    table = csv.DictReader(io.StringIO(results["tables/predictions.csv"].decode()))
    rows = [r for r in table if (r["experiment"], r["model"]) == ("width", "stratum")]
    ratios = []
    for row in (row for row in rows if row["kernel"] == "reference"):
        problem = Problem.from_record(planned["matrices"][row["matrix"]]["profile"])
        case = replace(problem, n=int(row["n"])), machine, int(row["threads"])
        ratios.append(forecast(*case, "reference").seconds / float(row["predicted_seconds"]))
    assert ratios and ratios == pytest.approx([1] * len(ratios), abs=0.2)


def rounded(field):
    try:
        return f"{float(field):.6g}"
    except ValueError:
        return field


def values(rows, columns):
    return {tuple(rounded(row[column]) for column in columns) for row in rows}


@pytest.mark.workflow
def test_a_redraw_gives_every_row_and_column_of_the_tables(results, tmp_path):
    checkout, tables = Checkout.create(tmp_path), {}
    for name, content in results.items():
        if name.startswith("tables/"):
            tables[name[len("tables/") : -len(".csv")]] = content.decode()
        else:
            (checkout.results / name).parent.mkdir(parents=True, exist_ok=True)
            (checkout.results / name).write_bytes(content)
    targets = [f"results/smoke/tables/{name}.csv" for name in tables]
    checkout.run(*targets, "fig_width", config=["redraw=true"])

    for name, content in tables.items():
        old, new = list(csv.DictReader(io.StringIO(content))), checkout.table(name)
        assert old[0].keys() <= new[0].keys(), name
        if name != "claims":  # whose rows are those of config/claims.yaml
            kept = [column for column in old[0] if column not in MAY_CHANGE.get(name, "").split()]
            assert values(old, kept) - values(new, kept) == set(), name
