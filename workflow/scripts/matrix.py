from spmm_cy.study import logs, matrix_jobs

with logs.job(snakemake.log[0]):
    source = next(iter(snakemake.input), None)
    matrix_jobs.make(
        snakemake.params.label, source, snakemake.output.arrays, snakemake.output.record
    )
