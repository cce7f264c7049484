"""The job that writes simulation.csv."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from scipy.sparse import csr_array, load_npz

from spmm_study import result_files
from spmm_study.bench.simulation import simulate
from spmm_study.report.points import whole_numbers
from spmm_study.report.spreadsheet import write_csv


def write_simulation(record_files: Iterable[str], widths: Sequence[int], output: str) -> None:
    rows = []
    for file in record_files:
        record = result_files.read(file)
        A = csr_array(load_npz(Path(file).with_suffix(".npz")))
        label = {"matrix": record["name"], "seed": record["seed"]}
        rows += [label | row for row in simulate(A, widths)] if A.nnz else []
    write_csv(whole_numbers(pd.DataFrame(rows)), output)
