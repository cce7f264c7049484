"""Every model by name. A new one is a function and an entry in MODELS."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from spmm_cy.analysis.problem import Problem
from spmm_cy.analysis.strata import STRATA, Stratum
from spmm_cy.hardware.machine import Machine
from spmm_study.models.ceilings import Ceilings
from spmm_study.models.traffic import compulsory_bytes, sr_bytes

Record = Mapping[str, Any]

# (a planned point, its matrix's statistics, the machine) -> seconds. None of the three holds
# a timing of the product.
Model = Callable[[Record, Record, Machine], float]


def problem_of(point: Record, matrix: Record) -> Problem:
    sizes = matrix["rows"], matrix["cols"], matrix["nnz"], point["n"]
    rows, cols, nnz, n = map(int, sizes)
    return Problem(rows, cols, nnz).with_operands(n, point["dtype"])


def roofline(point: Record, matrix: Record, machine: Machine) -> float:
    """The textbook bound: every operand crosses the memory bus once."""
    problem, ceilings = problem_of(point, matrix), Ceilings.of(machine, point["threads"])
    traffic = compulsory_bytes(problem)
    if not problem.flops:
        return traffic / ceilings.triad_bytes
    return problem.flops / ceilings.attainable_flops(problem, traffic)


def stratum_published(point: Record, matrix: Record, machine: Machine) -> float:
    """A roofline for each stratum of rows, averaged with the strata's entries as weights.

    The paper's faults are kept, since this is the model under test: it averages rates although
    times add, charges every use of a row of X to memory, and ignores empty rows.
    """
    whole = problem_of(point, matrix)
    strata = [
        replace(whole, rows=matrix[f"rows_{name}"], nnz=round(matrix[f"share_{name}"] * whole.nnz))
        for name in STRATA
    ]
    return _by_strata(strata, Ceilings.of(machine, point["threads"]))


def with_learnt_strata(
    point: Record, whole: Problem, learnt: Sequence[Stratum], machine: Machine
) -> float:
    """The published model, with the strata that the paper's future work asks for."""
    strata = [
        replace(whole, rows=round(s.share * whole.nnz / s.mean), nnz=round(s.share * whole.nnz))
        for s in learnt
    ]
    return _by_strata(strata, Ceilings.of(machine, point["threads"]))


def _by_strata(strata: Sequence[Problem], ceilings: Ceilings) -> float:
    if not (filled := [stratum for stratum in strata if stratum.flops]):
        return 0.0
    nnz = sum(stratum.nnz for stratum in filled)
    rate = sum(s.nnz / nnz * ceilings.attainable_flops(s, sr_bytes(s)) for s in filled)
    return sum(stratum.flops for stratum in filled) / rate


MODELS: dict[str, Model] = {"roofline": roofline, "stratum_published": stratum_published}
