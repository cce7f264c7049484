from spmm_study.jobs import logs
from spmm_study.report.predictions import write_forecasts

with logs.job(snakemake.log[0]):
    write_forecasts(snakemake.input.plans, snakemake.input.machines, snakemake.output[0])
