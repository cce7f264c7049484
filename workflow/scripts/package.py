from pathlib import Path

from spmm_study.bench.build_records import describe_package
from spmm_study.jobs import logs

with logs.job(snakemake.log[0]), snakemake.params.fingerprint.recording(snakemake.output.record):
    describe_package(Path(snakemake.output.record).parent, snakemake.params.node["isa"])
