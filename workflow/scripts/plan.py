from pathlib import Path

from spmm_study.config.experiment import Experiment
from spmm_study.jobs import logs, timing_jobs

with logs.job(snakemake.log[0]), snakemake.params.recipe.making(snakemake.output[0]):
    timing_jobs.plan(
        Experiment(**snakemake.params.experiment),
        record_files=snakemake.params.records,
        machine=Path(snakemake.params.machine),
        output=Path(snakemake.output[0]),
    )
