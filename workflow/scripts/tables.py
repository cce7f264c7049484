from spmm_study.jobs import logs
from spmm_study.report.results import Results
from spmm_study.report.tables import write_tables

with logs.job(snakemake.log[0]):
    results = Results.load(**snakemake.input, collapse_threshold=snakemake.params.threshold)
    write_tables(results, snakemake.output)
