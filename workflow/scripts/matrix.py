from spmm_study.jobs import logs, matrix_jobs

params, output = snakemake.params, snakemake.output
with logs.job(snakemake.log[0]), params.fingerprint.recording(output.record):
    matrix_jobs.write_matrix(
        params.label, params.source, output.arrays, output.record, params.digest
    )
