"""For the tests that build the package again, in another way, and test that build."""

import os
import shutil
import subprocess
import sys
import venv
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTEST = ("-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider")
CYTHON_CACHE = dict.fromkeys(["CYTHON", "CYTHON_FOR_BUILD"], "cython --cache")
CYTHON_CACHE["CYTHON_CACHE_DIR"] = str(ROOT / "build/cython")


def run(*command, check=True, cwd=ROOT, **environment):
    """What the command printed. The tools of this Python's environment come first on its PATH."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | {"PATH": path, "OMP_WAIT_POLICY": "passive"} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert not (check and result.returncode), f"{command} failed:\n{result.stdout[-8000:]}"
    return result.stdout


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def thrifty(path, compiler, first="", lightly=()):
    """The compiler, but Cython's long glue, which is no kernel, goes unoptimised.

    `lightly` has patterns of the compilations that this build's tests are not about. They get the
    quickest flags, which are not -O0: that keeps every dead branch of the inlined kernels.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    quick = "-Og -fno-unroll-loops -fno-sanitize=all"
    cases = {"*.pyx.c*": "-O0"} | {f"*{pattern}*": quick for pattern in lightly}
    added = " ".join(f'{pattern}) set -- "$@" {flags} ;;' for pattern, flags in cases.items())
    return script(path, f'{first}\ncase "$*" in {added} esac\nexec {compiler} "$@"')


def install(folder, *options, **environment):
    """Builds a wheel with these meson options, and unpacks it. Gives the place, and the log."""
    wheels, package = folder / "wheels", folder / "package"
    for stale in (wheels, package):
        shutil.rmtree(stale, ignore_errors=True)
    log = run(
        *(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--skip-dependency-check"),
        *(f"--outdir={wheels}", f"-Cbuild-dir={folder}"),
        *(f"-Csetup-args={option}" for option in options),
        **CYTHON_CACHE | environment,
    )
    shutil.unpack_archive(next(wheels.glob("*.whl")), package, "zip")
    return package, log


def python_with(package):
    """A Python that has this one's packages, but `package` as its spmm_cy.

    It is an environment of its own, since an editable install's import hook precedes any path.
    """
    folder = package.with_name("environment")
    venv.create(folder, clear=True, symlinks=True)
    known = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    (own,) = folder.glob("lib/python*/site-packages")
    (own / "packages.pth").write_text("\n".join([str(package), *known]))
    return folder / "bin/python"


# The real build, but AVX-512's flags are swapped for SIMDe's plain C, and every CPU "has" it.
SIMDE_FLAGS = f"-O1 -mno-avx512f -mavx2 -w -I{ROOT}/tests/emulated/simde"
SWAP = f'case "$*" in *-mavx512f*) set -- "$@" {SIMDE_FLAGS} ;; esac'
CREDULOUS_CLANG = "clang-19 '-D__builtin_cpu_supports(feature)=1'"


@cache
def clang_build():
    """The library for this machine by clang, with libomp. Gives the place, and a Python for it."""
    folder = ROOT / "build/clang"
    package, _ = install(folder, CC=str(thrifty(folder / "cc", CREDULOUS_CLANG, first=SWAP)))
    return package, python_with(package)
