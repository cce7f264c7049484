from spmm_cy.study import logs, matrix_jobs

with logs.job(snakemake.log[0]):
    params, output = snakemake.params, snakemake.output
    matrix_jobs.make(params.label, params.source, output.arrays, output.record)
