"""The compilers and Pythons that wheels are built and tested with. They stay in build/wheels."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build/wheels"
GLIBC, LIBGOMP = "2.28", "14.3.0"
NATIVE = "x86_64"

Command = list[str | Path]


class Architecture(NamedTuple):
    name: str
    conda: str  # conda-forge's name for it
    packages: tuple[str, ...]  # the compiler
    pythons: tuple[str, ...]
    isas: tuple[str, ...]

    @property
    def tag(self) -> str:
        return f"manylinux_{GLIBC.replace('.', '_')}_{self.name}"


X86_64 = Architecture(
    "x86_64",
    "linux-64",
    # The series that the kernels were tuned with.
    ("gcc_impl_linux-64=12.4.0", "binutils_impl_linux-64=2.46.1", f"libgomp={LIBGOMP}"),
    ("3.11", "3.12", "3.13", "3.14", "3.15"),
    ("scalar", "avx2", "avx512"),
)
AARCH64 = Architecture(
    "aarch64",
    "linux-aarch64",
    # A cross compiler holds its own libgomp.
    (f"gcc_impl_linux-aarch64={LIBGOMP}", "binutils_impl_linux-aarch64=2.45.1"),
    ("3.11", "3.12", "3.13", "3.14"),
    ("scalar", "neon", "sve"),
)


def run(*command: str | Path, cwd: Path = ROOT, env: Mapping[str, str] | None = None) -> None:
    if subprocess.run(command, cwd=cwd, env=env).returncode:
        raise SystemExit(f"Failed: {shlex.join(map(str, command))}")


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def pinned(*names: str) -> list[str]:
    """Requirements for the versions that the checkout's own environment has."""
    lines = (ROOT / "workflow/envs/pins.txt").read_text().splitlines()
    by_name = {line.partition("==")[0]: line for line in lines}
    return [by_name[name] for name in names]


def conda_environment(name: str, *packages: str, platform: str = X86_64.conda) -> Path:
    prefix = WORK / "environments" / name
    stamp, wanted = prefix / ".holds", " ".join([str(prefix), *packages])
    if not stamp.exists() or stamp.read_text() != wanted:
        shutil.rmtree(prefix, ignore_errors=True)
        run(
            *("micromamba", "create", "--yes", "--quiet", f"--prefix={prefix}"),
            *("--override-channels", "--channel=conda-forge", f"--platform={platform}", *packages),
            env=os.environ | {"CONDA_OVERRIDE_GLIBC": GLIBC},
        )
        stamp.write_text(wanted)
    return prefix


def toolchain(arch: Architecture) -> Path:
    return conda_environment(f"gcc-{arch.name}", *arch.packages, f"sysroot_{arch.conda}={GLIBC}")


def python_prefix(arch: Architecture, version: str) -> Path:
    packages = f"python={version}", "pip", "libstdcxx"  # NumPy's wheel expects the system's
    return conda_environment(f"python{version}-{arch.name}", *packages, platform=arch.conda)


def old_glibc_python(
    path: Path, arch: Architecture, version: str, site: Path | None = None, cpu: str = "cortex-a72"
) -> Path:
    """Writes a script at `path` that runs Python on the sysroot's glibc, under qemu if need be."""
    prefix = python_prefix(arch, version)
    sysroot = toolchain(arch) / f"{arch.name}-conda-linux-gnu/sysroot"
    libraries = f"{sysroot}/lib64:{sysroot}/usr/lib64:{prefix}/lib"
    start: Command = [sysroot / f"lib64/ld-{GLIBC}.so", "--library-path", libraries]
    if arch.name != NATIVE:
        qemu = shutil.which(f"qemu-{arch.name}") or f"qemu-{arch.name}"
        # -0 makes sys.executable this script, so that child processes are emulated too.
        start = [qemu, "-cpu", cpu, "-L", sysroot, "-E", f"LD_LIBRARY_PATH={libraries}", "-0", path]
    variables = shlex.join([f"PYTHONHOME={prefix}", f"PYTHONPATH={site or ''}"])
    command = shlex.join(map(str, [*start, prefix / f"bin/python{version}"]))
    path.write_text(f'#!/bin/sh\nexport {variables}\nexec {command} "$@"\n')
    path.chmod(0o755)
    return path
