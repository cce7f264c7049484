"""Files as users bring them, against the result that their index lists for each."""

import csv
import re

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from spmm_cy import read_matrix
from spmm_study.matrices.sources import discover


def rows_of(index):
    with index.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def fault_of(path, row):
    try:
        A = read_matrix(path)
    except ValueError as error:
        if row["want"] == "read" or not str(error).startswith(str(path)):
            return str(error)
        needs_line = path.suffix == ".mtx"
        return (
            f"no line in: {error}" if needs_line and not re.search(r"line \d", str(error)) else None
        )
    if row["want"] == "refuse":
        return "was read"
    right = A.shape == (int(row["rows"]), int(row["cols"])) and np.isclose(
        sum(A.data.tolist()), complex(row["sum"]), rtol=1e-9, equal_nan=True
    )
    return None if right else f"read as {A.shape} with sum {A.sum()}"


@pytest.mark.filterwarnings("ignore:.*on its diagonal")
def test_every_sample_file_gives_its_listed_result(shared):
    rows = rows_of(shared / "formats/index.tsv")
    faults = {row["file"]: fault_of(shared / "formats" / row["file"], row) for row in rows}
    assert rows
    assert {file: fault for file, fault in faults.items() if fault} == {}


def test_real_matrices_read_as_scipy_reads_them(shared):
    sources, notices = discover(shared / "matrices")
    assert (len(sources), notices) == (len(rows_of(shared / "matrices-index.tsv")), [])
    for source in sources:
        load = scipy.sparse.load_npz if source.location.endswith(".npz") else scipy.io.mmread
        A, expected = read_matrix(source.location), scipy.sparse.csr_array(load(source.location))
        assert (A.dtype, A.nnz, (expected != A).nnz) == (expected.dtype, expected.nnz, 0)
