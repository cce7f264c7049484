from pathlib import Path

from spmm_study.bench.builds import build_variant
from spmm_study.jobs import logs

spec = snakemake.params.spec
with logs.job(snakemake.log[0]), snakemake.params.fingerprint.recording(snakemake.output.record):
    build_variant(
        spec.variant,
        spec.flags,
        source_root=Path.cwd(),
        folder=Path(snakemake.output.record).parent,
        compiler=spec.compiler or snakemake.params.node["compiler"],
        require_isa=snakemake.params.node["isa"],
        own=spec.kernel,
    )
