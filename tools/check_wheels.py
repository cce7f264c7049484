"""Checks a wheel's instruction sets, and runs the library's tests on it as a user installs it."""

import re
import shutil
import subprocess
import zipfile
from pathlib import Path

from wheel_environments import (
    GLIBC,
    NATIVE,
    WORK,
    X86_64,
    Architecture,
    emptied,
    old_glibc_python,
    pinned,
    python_prefix,
    run,
)

TEST_TOOLS = pinned("pytest", "ml_dtypes", "threadpoolctl")
NATIVE_TEST_TOOLS = pinned("hypothesis", "scikit-learn")  # for the full run alone
INSTALL = "-m", "pip", "install", "--quiet", "--only-binary=:all:", "--root-user-action=ignore"
PYTEST = "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"

SUITES = "api", "formats", "kernels", "matrices", "perfmodel", "planner", "timing"
NATIVE_TESTS = [f"tests/{suite}" for suite in SUITES]
SHORT_TESTS = ["tests/api/test_new_values.py", "tests/api/test_odd_operands.py"]
# The API's other tests take minutes under qemu, or count the threads and pages of qemu itself.
EMULATED_TESTS = [
    *("tests/kernels", "tests/api/test_library_cases.py", *SHORT_TESTS),
    "tests/api/test_reduce_and_sddmm.py",
    "tests/api/test_processes.py::test_pytorch_with_a_runtime_that_is_not_ours[False]",
    "-k=not (test_library_cases.py and (big or huge or past_2_to_the_31)) or big_endian",
]

PROBE = f"""
import os, sys, numpy, scipy.sparse, spmm_cy
assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc {GLIBC}"
assert "/spmm_cy.libs/libgomp-" in open("/proc/self/maps").read()
A, X = scipy.sparse.identity(100_000, format="csr"), numpy.random.rand(100_000, 9)
assert (spmm_cy.spmm(A, X, threads=2) == X).all() and (spmm_cy.plan(A) @ X == X).all()
print("On glibc {GLIBC}:", spmm_cy.info())
assert sys.argv[1] in ("", spmm_cy.info()["isa"])
"""


def check_instruction_sets(wheel: Path, arch: Architecture) -> None:
    """The core module holds a line of compiler flags for each instruction set that it has."""
    with zipfile.ZipFile(wheel) as archive:
        (core,) = (name for name in archive.namelist() if re.search(r"/_core\..*\.so$", name))
        built = re.findall(rb"([a-z0-9]+):-[ -~]*-fopenmp", archive.read(core))
    if missing := [isa for isa in arch.isas if isa.encode() not in built]:
        raise SystemExit(f"{wheel.name} lacks the kernels for {', '.join(missing)}.")


def run_tests(wheel: Path, source: Path, arch: Architecture, version: str, full: bool) -> bool:
    """Returns whether all passed. Pythons share the kernels, so one `full` run is enough."""
    print(f"== Testing {wheel.name}", flush=True)
    folder, native = emptied(WORK / "test"), python_prefix(X86_64, version) / "bin/python"
    run(native, "-m", "venv", folder)
    python, site = folder / "bin/python", folder / f"lib/python{version}/site-packages"
    (folder / "bin/nproc").symlink_to(shutil.which("nproc") or "nproc")  # which a test runs
    # No compiler is on this PATH, so the tests that need one skip themselves.
    env = {"PATH": str(folder / "bin"), "HOME": str(folder), "OPENBLAS_NUM_THREADS": "1"}

    def passes(*command: str | Path) -> bool:
        return subprocess.run(command, cwd=source, env=env).returncode == 0

    # The study is no part of the wheel.
    of_study = [
        file for file in source.glob("tests/*/test_*.py") if "spmm_study" in file.read_text()
    ]
    pytest = [*PYTEST, f"--basetemp={folder / 'tmp'}", *(f"--ignore={file}" for file in of_study)]

    if arch.name == NATIVE:
        run(python, *INSTALL, "--no-compile", wheel, *TEST_TOOLS, *NATIVE_TEST_TOOLS * full)
        old = old_glibc_python(WORK / "old-python", arch, version, site)
        tests = NATIVE_TESTS if full else SHORT_TESTS
        return all([passes(old, "-c", PROBE, ""), passes(python, *pytest, *tests)])

    site = folder / "site"
    tags = arch.tag, f"manylinux_2_27_{arch.name}", f"manylinux2014_{arch.name}"
    platforms = (f"--platform={tag}" for tag in tags)
    run(python, *INSTALL, f"--target={site}", *platforms, wheel, *TEST_TOOLS)
    env |= {"SPMM_CY_TEST_EMULATED": "1", "OMP_WAIT_POLICY": "passive"}
    neon = old_glibc_python(WORK / "neon-python", arch, version, site)
    sve = old_glibc_python(WORK / "sve-python", arch, version, site, "a64fx")
    results = [passes(neon, "-c", PROBE, "neon"), passes(sve, "-c", PROBE, "sve")]
    env["SPMM_CY_ISA"] = "sve"  # or the kernels' tests would repeat for each that the CPU runs
    results.append(passes(sve, *pytest, *(EMULATED_TESTS if full else SHORT_TESTS)))
    if full:
        env["SPMM_CY_ISA"] = "neon"
        results.append(passes(neon, *pytest, "tests/kernels"))
    return all(results)
