"""A short, seeded run of both fuzzers. docs/matrices.md has the commands for long ones."""

import subprocess
from pathlib import Path

from matrices.fuzz_readers import fuzz

HERE = Path(__file__).parent
SCANNER = HERE.parents[1] / "src/spmm_cy/io/scanner"


def test_damaged_files_are_read_or_refused(tmp_path):
    outcomes = fuzz(range(1200), tmp_path)
    assert outcomes["read"] > 100
    assert outcomes["refused"] > 100


def test_the_scanner_stays_in_bounds_and_agrees_with_libc(tmp_path, need):
    clang = need("clang-19")
    flags = ["-O1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    sources = [SCANNER / "scanner.c", HERE / "fuzz_scanner.c"]
    subprocess.run([clang, *flags, f"-I{SCANNER}", *sources, "-lm"], cwd=tmp_path, check=True)
    # libFuzzer's limit on resident memory would count this process's, which a child inherits.
    command = ["./a.out", "-seed=1", "-runs=50000", "-rss_limit_mb=0", "-malloc_limit_mb=2048"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert run.returncode == 0, run.stderr[-3000:]
    assert "Done 50000 runs" in run.stderr
