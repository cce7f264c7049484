import gc

from spmm_study.jobs import logs
from spmm_study.report.figures import draw_figure
from spmm_study.report.results import Results

gc.freeze()  # or a short job spends much of its time collecting among the imports' objects

with logs.job(snakemake.log[0]):
    draw_figure(
        snakemake.params.figure,
        Results.named(snakemake.input, snakemake.params.threshold),
        snakemake.output,
    )
