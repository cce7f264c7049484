import gc

from spmm_study.jobs import logs
from spmm_study.report.figures.registry import FigureSpec
from spmm_study.report.figures.render import draw_figure
from spmm_study.report.results import Results

gc.freeze()  # or a short job spends much of its time collecting among the imports' objects

with logs.job(snakemake.log[0]):
    given = snakemake.params
    results = Results.load(**snakemake.input, collapse_threshold=given.threshold)
    draw_figure(FigureSpec(**given.figure), results, snakemake.output, given.width, given.kernels)
