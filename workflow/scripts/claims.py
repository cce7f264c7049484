from spmm_study.jobs import logs
from spmm_study.report.claims.claim_set import Ledger
from spmm_study.report.claims.verdicts import claims_table
from spmm_study.report.results import Results
from spmm_study.report.spreadsheet import write_csv

with logs.job(snakemake.log[0]):
    table = claims_table(Results.named(snakemake.input), Ledger.load(snakemake.input.claims))
    write_csv(table, snakemake.output[0])
