from pathlib import Path

from spmm_study.jobs import logs, timing_jobs

with logs.job(snakemake.log[0]) as log:
    timing_jobs.write_samples(
        snakemake.params.experiment,
        retake_budget=snakemake.params.retake_budget,
        fingerprint=snakemake.params.fingerprint,
        record_files=snakemake.params.records,
        build_files=snakemake.params.builds,
        machine_files=snakemake.params.machine,
        threads=snakemake.threads,
        output=Path(snakemake.output[0]),
        log=log,
    )
