from spmm_study.jobs import logs
from spmm_study.report.predictions import write_forecasts
from spmm_study.report.results import Results

with logs.job(snakemake.log[0]):
    write_forecasts(Results.load(**snakemake.input), snakemake.output[0])
