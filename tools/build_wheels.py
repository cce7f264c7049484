"""Builds the sdist from what is committed, and manylinux wheels from the sdist, into dist/.

It runs on x86-64 Linux, and needs git, micromamba and, for aarch64, qemu-aarch64.
"""

import argparse
import os
import platform
import re
import shutil
import sys
from pathlib import Path

from check_wheels import check_instruction_sets, run_tests
from wheel_environments import (
    AARCH64,
    GLIBC,
    LIBGOMP,
    NATIVE,
    ROOT,
    WORK,
    X86_64,
    Architecture,
    conda_environment,
    emptied,
    old_glibc_python,
    pinned,
    python_prefix,
    run,
    toolchain,
)

CCACHE = "ccache=4.11.3"
TOOLS = [
    *pinned("build", "Cython", "meson", "meson-python", "ninja"),
    *("auditwheel==6.8.2", "patchelf==0.19.3.0", "wheel==0.48.0"),
]
BUILD = "-m", "build", "--no-isolation"
NOT_OPTIMISED = "-O0 -Dalways_inline=unused"

CROSS_FILE = """
[binaries]
c = ['{ccache}', '{tools}-gcc']
ar = '{tools}-ar'
strip = '{tools}-strip'
python = '{python}'

[host_machine]
system = 'linux'
cpu_family = '{arch}'
cpu = '{arch}'
endian = 'little'
"""


def builder(version: str) -> tuple[Path, dict[str, str]]:
    """A native Python with the build tools, and the environment variables to run it with."""
    python = python_prefix(X86_64, version) / "bin/python"
    # The caller's compiler flags could tie a wheel to this machine.
    unwanted = re.compile(r"(C|CPP|LD)FLAGS|CC|CC_LD|CPATH|C_INCLUDE_PATH|LIBRARY_PATH|PYTHON.*")
    env = {name: value for name, value in os.environ.items() if not unwanted.fullmatch(name)}
    env["PATH"] = f"{python.parent}:{env['PATH']}"
    # All Pythons build at the same path, so the kernels are compiled for the first alone.
    env |= {"CCACHE_DIR": str(WORK / "ccache"), "CYTHON_CACHE_DIR": str(WORK / "cython")}
    env |= dict.fromkeys(["CYTHON", "CYTHON_FOR_BUILD"], "cython --cache")
    run(python, "-m", "pip", "install", "--quiet", "--root-user-action=ignore", *TOOLS, env=env)
    return python, env


def cross_option(arch: Architecture, version: str) -> str:
    """x86-64 is a cross build too, which keeps this machine's libraries out of it."""
    path = WORK / "cross.ini"
    text = CROSS_FILE.format(
        ccache=conda_environment("ccache", CCACHE) / "bin/ccache",
        tools=toolchain(arch) / f"bin/{arch.name}-conda-linux-gnu",
        python=old_glibc_python(WORK / "python", arch, version),
        arch=arch.name,
    )
    path.write_text(text)
    return f"-Csetup-args=--cross-file={path}"


def build_sdist(version: str, dist: Path) -> Path:
    """Returns the folder that it is unpacked in."""
    python, env = builder(version)
    folder = emptied(WORK / "sdist")
    run(python, *BUILD, "--sdist", f"--outdir={folder}", cross_option(X86_64, version), env=env)
    (sdist,) = folder.glob("*.tar.gz")
    run("tar", "-xf", shutil.copy(sdist, dist), cwd=folder)
    return folder / sdist.name.removesuffix(".tar.gz")


def build_wheel(source: Path, arch: Architecture, version: str, flags: str, jobs: int) -> Path:
    python, env = builder(version)
    folder = emptied(WORK / "wheel")
    run(
        *(python, *BUILD, "--wheel", f"--outdir={folder}", f"-Cbuild-dir={folder / 'objects'}"),
        *(cross_option(arch, version), f"-Ccompile-args=-j{jobs}"),
        cwd=source,
        env=env | {"_PYTHON_HOST_PLATFORM": f"linux-{arch.name}", "CFLAGS": flags},
    )
    (wheel,) = folder.glob("*.whl")
    check_instruction_sets(wheel, arch)
    shutil.unpack_archive(wheel, contents := folder / "contents", "zip")
    add_libgomp_licence(contents, arch)
    # conda-forge's GCC writes its own folder into each module's search path.
    run("patchelf", "--remove-rpath", *contents.rglob("*.so"), env=env)
    run(python, "-m", "wheel", "pack", f"--dest-dir={folder}", contents, env=env)
    return repair(wheel, arch, python, env)


def repair(wheel: Path, arch: Architecture, python: Path, env: dict[str, str]) -> Path:
    """Bundles libgomp, and gives the wheel its tag if auditwheel allows that one or an older one.

    auditwheel cannot be asked for another architecture's tag, so it finds the oldest by itself.
    """
    folder, libgomp = wheel.with_name("repaired"), next(toolchain(arch).rglob("libgomp.so.1"))
    options = f"--ldpaths={libgomp.parent}", f"--wheel-dir={folder}"
    run(python, "-m", "auditwheel", "repair", "--plat=auto", *options, wheel, env=env)
    (repaired,) = folder.iterdir()
    oldest = min(map(int, re.findall(r"manylinux_2_(\d+)", repaired.name)))
    if oldest > int(GLIBC.removeprefix("2.")):
        sys.exit(f"{repaired.name} needs a glibc newer than {GLIBC}.")
    run(python, "-m", "wheel", "tags", "--remove", f"--platform-tag={arch.tag}", repaired, env=env)
    (tagged,) = folder.iterdir()
    run(python, "-m", "auditwheel", "show", tagged, env=env)
    return tagged


def add_libgomp_licence(contents: Path, arch: Architecture) -> None:
    folder = next(contents.glob("*.dist-info")) / "licenses/libgomp"
    shutil.copytree(ROOT / "tools/libgomp", folder)
    shutil.copy(toolchain(arch) / "share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION", folder)
    notice = folder / "NOTICE"
    notice.write_text(notice.read_text().format(version=LIBGOMP))


def main() -> None:
    known = {arch.name: arch for arch in (X86_64, AARCH64)}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--arch", nargs="+", choices=known, default=list(known), help="default: both")
    add("--python", nargs="+", choices=X86_64.pythons, help="default: all that each arch has")
    add("--test", action="store_true", help="install each wheel, and run the library's tests")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="compilers at a time")
    add("--unoptimised", action="store_true", help="a quick trial, into build/wheels/unoptimised")
    options = parser.parse_args()

    architectures = [known[name] for name in options.arch]
    wanted = [(arch, v) for arch in architectures for v in options.python or arch.pythons]
    emulators = [f"qemu-{name}" for name in options.arch if name != NATIVE]
    if platform.machine() != NATIVE:
        parser.error("this runs on x86-64 only")
    if missing := [tool for tool in ("git", "micromamba", *emulators) if not shutil.which(tool)]:
        parser.error(f"not installed: {', '.join(missing)}")
    if missing := [f"{v} on {arch.name}" for arch, v in wanted if v not in arch.pythons]:
        parser.error(f"there is no Python {', '.join(missing)}")

    dist = WORK / "unoptimised" if options.unoptimised else ROOT / "dist"
    dist.mkdir(parents=True, exist_ok=True)
    source = build_sdist(wanted[0][1], dist)
    flags, wheels = NOT_OPTIMISED if options.unoptimised else "", []
    for arch, version in wanted:
        wheel = build_wheel(source, arch, version, flags, options.jobs)
        wheels.append(Path(shutil.copy(wheel, dist)))

    failed = [
        wheel.name
        for wheel, (arch, version) in zip(wheels, wanted, strict=True)
        if options.test and not run_tests(wheel, source, arch, version, version == wanted[0][1])
    ]
    print("Built:", *wheels, sep="\n")
    if failed:
        sys.exit(f"Tests failed on: {', '.join(failed)}")


if __name__ == "__main__":
    main()
