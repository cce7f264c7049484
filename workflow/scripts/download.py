from pathlib import Path

from spmm_cy.matrices.suitesparse import fetch
from spmm_cy.study import logs

with logs.job(snakemake.log[0]):
    matrix = f"{snakemake.wildcards.group}/{snakemake.wildcards.name}"
    fetch(matrix, snakemake.config["suitesparse"]["url"], Path(snakemake.output[0]).parents[1])
