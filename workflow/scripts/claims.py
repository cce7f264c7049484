from spmm_cy.report.claims.ledger import Ledger
from spmm_cy.report.claims.verdicts import claims_table
from spmm_cy.report.results import Results
from spmm_cy.report.spreadsheet import write_csv
from spmm_cy.study import logs

with logs.job(snakemake.log[0]):
    table = claims_table(Results.named(snakemake.input), Ledger.load(snakemake.input.claims))
    write_csv(table, snakemake.output[0])
