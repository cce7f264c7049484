"""The bytes that a product moves, by each way of counting them."""

from spmm_cy.analysis.problem import Problem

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
