from spmm_cy.report.claims.ledger import Ledger
from spmm_cy.report.page import write_page
from spmm_cy.report.results import Results
from spmm_cy.study import logs

with logs.job(snakemake.log[0]):
    write_page(
        Results.named(snakemake.input, snakemake.params.threshold),
        Ledger.load(snakemake.input.claims),
        study=snakemake.params.study,
        figures=snakemake.input.figures,
        captions=snakemake.input.captions,
        path=snakemake.output[0],
    )
