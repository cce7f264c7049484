from spmm_cy.report.predictions import write_forecasts
from spmm_cy.study import logs

with logs.job(snakemake.log[0]):
    write_forecasts(snakemake.input.plans, snakemake.input.machines, snakemake.output[0])
