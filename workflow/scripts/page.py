from spmm_study.jobs import logs
from spmm_study.report.page import write_page
from spmm_study.report.results import Results

with logs.job(snakemake.log[0]):
    write_page(
        Results.load(**snakemake.input, collapse_threshold=snakemake.params.threshold),
        study=snakemake.params.study,
        figures=snakemake.input.figures,
        captions=snakemake.input.captions,
        path=snakemake.output[0],
    )
