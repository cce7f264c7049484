from pathlib import Path

from spmm_study.jobs import logs, timing_jobs

with logs.job(snakemake.log[0]), snakemake.params.fingerprint.recording(snakemake.output[0]):
    timing_jobs.write_point_list(
        snakemake.params.experiment,
        record_files=snakemake.params.records,
        machine=Path(snakemake.params.machine),
        output=Path(snakemake.output[0]),
    )
