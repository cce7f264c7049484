"""The bytes that a product moves, by each way of counting them."""

from spmm_cy.analysis.problem import Problem
from spmm_cy.hardware.topology import Topology
from spmm_cy.perfmodel.features import TERMS
from spmm_cy.perfmodel.time_model import Work

INDEX_BYTES = 4


def matrix_bytes(p: Problem) -> int:
    return p.nnz * (p.itemsize + INDEX_BYTES) + (p.rows + 1) * INDEX_BYTES


def loaded_bytes(p: Problem) -> int:
    """Counts what a CSR loop loads: each entry's value, its column and a row of X."""
    return p.nnz * (p.itemsize + INDEX_BYTES + p.row_bytes)


def sr_bytes(p: Problem) -> int:
    """Stratum-Roofline's count: the loaded bytes, the row pointers, and Y written once."""
    return loaded_bytes(p) + p.rows * (p.row_bytes + INDEX_BYTES)


def sl_bytes(p: Problem) -> int:
    """Stoch-Loopline's count: the loaded bytes, and Y both read and written."""
    return loaded_bytes(p) + p.rows * 2 * p.row_bytes


def compulsory_bytes(p: Problem) -> int:
    """Counts every operand once. A matrix cannot use more rows of X than it has entries."""
    return matrix_bytes(p) + (min(p.cols, p.nnz) + p.rows) * p.row_bytes


def modelled_bytes(work: Work, topology: Topology) -> dict[str, float]:
    """Counts what the time model expects each level to supply, to all threads together."""
    p, access = work.problem, work.access
    count = dict(zip(TERMS, work.counts / access.share, strict=True))
    fetch = max(access.panel * p.x_itemsize, topology.line_bytes)

    def of_x(level: str) -> float:
        return float(count[f"gather_past_{level}"] * fetch + count[f"run_past_{level}"])

    # The model prices no stream of A or Y into L1, which only the smallest products fit in.
    streams = matrix_bytes(p) + p.rows * p.row_bytes
    fits = streams / access.threads < topology.l1.size_bytes
    past_l2 = count["read_past_l2"] + count["write_past_l2"] + count["non_temporal"]
    levels = {
        "L1": p.nnz * (p.itemsize + access.index_bytes + access.loads * p.row_bytes),
        "L2": of_x("l1") + max(0 if fits else streams, past_l2),
        "L3": of_x("l2") + past_l2,
        "memory": work.traffic,
    }
    return {k: float(v) for k, v in levels.items() if k != "L3" or topology.private_cache}
