import gc

from spmm_cy.report.figures import draw_figure
from spmm_cy.report.results import Results
from spmm_cy.study import logs

gc.freeze()  # or a short job spends much of its time collecting among the imports' objects

with logs.job(snakemake.log[0]):
    draw_figure(
        snakemake.params.figure,
        Results.named(snakemake.input, snakemake.params.threshold),
        snakemake.output,
    )
