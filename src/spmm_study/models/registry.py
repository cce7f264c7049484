"""Every model by name. A new one is a function and an entry in MODELS."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from spmm_cy.analysis.problem import Problem
from spmm_cy.analysis.statistics import STRATA
from spmm_cy.hardware.machine import Machine
from spmm_study.models.ceilings import Ceilings
from spmm_study.models.roofline import roofline_seconds, stratum_published_seconds

Record = Mapping[str, Any]

# (a planned point, its matrix's statistics, the machine) -> seconds. None of the three holds
# a timing of the product.
Model = Callable[[Record, Record, Machine], float]


def problem_of(point: Record, matrix: Record) -> Problem:
    sizes = matrix["rows"], matrix["cols"], matrix["nnz"], point["n"]
    rows, cols, nnz, n = map(int, sizes)
    return Problem(rows, cols, nnz, n, np.dtype(point["dtype"]))


def roofline(point: Record, matrix: Record, machine: Machine) -> float:
    return roofline_seconds(problem_of(point, matrix), Ceilings.of(machine, point["threads"]))


def stratum_published(point: Record, matrix: Record, machine: Machine) -> float:
    whole = problem_of(point, matrix)
    strata = [
        replace(whole, rows=matrix[f"rows_{name}"], nnz=round(matrix[f"share_{name}"] * whole.nnz))
        for name in STRATA
    ]
    return stratum_published_seconds(strata, Ceilings.of(machine, point["threads"]))


MODELS: dict[str, Model] = {"roofline": roofline, "stratum_published": stratum_published}
