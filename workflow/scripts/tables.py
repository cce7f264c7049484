from spmm_study.jobs import logs
from spmm_study.report.results import Results
from spmm_study.report.tables import write_tables

with logs.job(snakemake.log[0]):
    write_tables(Results.named(snakemake.input, snakemake.params.threshold), snakemake.output)
