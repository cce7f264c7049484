from spmm_study.jobs import logs
from spmm_study.report.claims.claim_set import Ledger
from spmm_study.report.page import write_page
from spmm_study.report.results import Results

with logs.job(snakemake.log[0]):
    write_page(
        Results.named(snakemake.input, snakemake.params.threshold),
        Ledger.load(snakemake.input.claims),
        study=snakemake.params.study,
        figures=snakemake.input.figures,
        captions=snakemake.input.captions,
        path=snakemake.output[0],
    )
