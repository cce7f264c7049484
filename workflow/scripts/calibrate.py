from pathlib import Path

from spmm_study.jobs import logs, timing_jobs

with logs.job(snakemake.log[0]):
    timing_jobs.write_machine_file(
        Path(snakemake.output[0]),
        snakemake.threads,
        snakemake.params.effort,
        snakemake.params.builds,
        snakemake.params.retake_budget,
        snakemake.params.fingerprint,
    )
