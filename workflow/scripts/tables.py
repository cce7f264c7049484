from spmm_cy.report.results import Results
from spmm_cy.report.tables import write_tables
from spmm_cy.study import logs

with logs.job(snakemake.log[0]):
    write_tables(Results.named(snakemake.input, snakemake.params.threshold), snakemake.output)
