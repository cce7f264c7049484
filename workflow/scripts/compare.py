from spmm_study.config import compared_runs
from spmm_study.jobs import logs
from spmm_study.report import comparison
from spmm_study.report.figures.comparison import draw_comparison
from spmm_study.report.spreadsheet import write_csv

with logs.job(snakemake.log[0]) as log:
    *figures, csv = snakemake.output
    results = comparison.load_runs(compared_runs.find(snakemake.params.runs))
    table = comparison.comparison_table(results)
    write_csv(table, csv)
    draw_comparison(results, figures, snakemake.params.width, snakemake.params.kernels)
    for line in comparison.summary(table):
        logs.write(log, line)
