import gc

from spmm_study.jobs import logs
from spmm_study.report.figures.render import draw_figure
from spmm_study.report.results import Results

gc.freeze()  # or a short job spends much of its time collecting among the imports' objects

with logs.job(snakemake.log[0]):
    results = Results.load(**snakemake.input, collapse_threshold=snakemake.params.threshold)
    draw_figure(snakemake.params.figure, results, snakemake.output)
