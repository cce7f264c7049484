from pathlib import Path

from spmm_study.jobs import logs
from spmm_study.matrices.suitesparse import fetch

with logs.job(snakemake.log[0]):
    matrix = f"{snakemake.wildcards.group}/{snakemake.wildcards.name}"
    fetch(matrix, snakemake.config["suitesparse"]["url"], Path(snakemake.output[0]).parents[1])
