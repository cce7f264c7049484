"""Runs a tiny study, and keeps its tables and what a redraw needs in a .tar.xz.

Run it from the root of a checkout of the release whose results are to be kept, in its environment:

    python write_results.py stored/results-6e729e1.tar.xz
"""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

STUDY = """\
timing: { rounds: 5, least_seconds: 0.0002 }
calibration: tiny
generated:
  uniform: { generator: uniform, rows: 500, per_row: 8, seed: 1 }
  clustered: { generator: clustered, rows: 500, per_row: 8, seed: 777, mode: zipf }
experiments:
  width:
    matrices: [uniform]
    n: [4, 16]
    threads: [all, 48]
    repeatability: true
    kernels: [reference, tiled_prefetch, kblocked, tuned]
  root: { matrices: [clustered], n: 8, placement: serial, kernels: [v1, v3, tuned] }
  collapse: { matrices: [clustered], n: [4, 16], threads: [1, all], kernels: [tuned] }
  peers: { matrices: [uniform], n: 16, kernels: [scipy, mkl, tuned, tuned_oneshot] }
"""
TABLES = "measurement_tables", "calibration_table", "build_table", "claims_table"
KEPT = "machine.json", "builds/*/build.json", "plans/*.json", "samples/*.json"

Path("config/studies/first.yaml").write_text(STUDY)
snakemake = [sys.executable, "-m", "snakemake", "--config", "study=first"]
subprocess.run([*snakemake, "--until", *TABLES], check=True)

results = Path("results/first")
patterns = ["tables/*.csv", *(f"local/{pattern}" for pattern in KEPT)]
with tarfile.open(sys.argv[1], "w:xz") as archive:
    for file in sorted(file for pattern in patterns for file in results.glob(pattern)):
        content = file.read_text().replace(f"{Path.cwd()}/", "").encode()  # in build commands
        member = tarfile.TarInfo(str(file.relative_to(results)))
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
