"""The study's builds: the papers' kernels, or one of its own, compiled with a variant's flags."""

import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spmm_cy.hardware.topology import A64FX_ID, detect
from spmm_cy.kernels.baselines import LIBRARY
from spmm_cy.kernels.registry import PAPER_KERNELS
from spmm_study.bench import build_records, compilers
from spmm_study.bench.compilers import Compiler, CompilerError
from spmm_study.bench.own_kernels import CYTHON_MODULE, OwnKernel

Settings = Mapping[str, Mapping[str, str]]  # target -> compiler family -> flags

REPORT = "vectorisation.txt"  # beside each build's record
# These have a compiler say what it vectorised, and why not. They change no code.
REPORT_FLAGS = {
    "gcc": ["-fopt-info-vec-optimized-missed"],
    "clang": [f"-Rpass{kind}=loop-vectorize" for kind in ("", "-missed", "-analysis")],
}
OPENMP = re.compile(r"-fopenmp(?!-)")  # -fopenmp-simd has no threads
CYTHON_DIRECTIVES = "language_level=3,boundscheck=False,wraparound=False,cdivision=True"

# What a compiler defines when its flags allow an instruction set. Slowest first.
ISA_MACROS: dict[str, set[str]] = {
    "scalar": set(),
    "avx2": {"__AVX2__", "__FMA__"},
    "avx512": {"__AVX512F__", "__AVX512VL__", "__AVX512DQ__", "__FMA__"},
    "neon": {"__aarch64__", "__ARM_NEON"},
    "sve": {"__ARM_FEATURE_SVE"},
}


def lookup(settings: Settings, target: str, family: str) -> str | None:
    families = settings.get(target, settings.get("any", {}))
    return families.get(family, families.get("any"))


def flags_for(variant: str, settings: Settings, target: str, family: str) -> list[str]:
    if (flags := lookup(settings, target, family)) is None:
        raise CompilerError(
            f"The build {variant} has no flags for {family} on {target}. "
            f"Add builds.{variant}.{target}.{family} where that build is defined."
        )
    return shlex.split(flags)


def uses_openmp(settings: Settings) -> bool:
    return any(OPENMP.search(flags) for target in settings.values() for flags in target.values())


def build_variant(
    variant: str,
    settings: Settings,
    source_root: str | Path,
    folder: str | Path,
    compiler: str | None = None,
    require_isa: str | None = None,
    target: str | None = None,
    own: OwnKernel | None = None,
) -> dict[str, Any]:
    """Compiles the papers' kernels, or else `own`, into `folder`, and returns the record that it
    leaves beside them."""
    plain = compilers.for_papers(compiler)
    target = target or ("a64fx" if detect().cpu_id == A64FX_ID else plain.arch())
    flags = plain.usable(flags_for(variant, settings, target, plain.family()))
    plain_isas = _isas_allowed(plain, flags)

    # GCC 8.5 vectorises for SVE but has no intrinsics: another compiles the kernels that use them.
    with_sve = None
    if "sve" in plain_isas:
        with_sve = (compilers.require_sve if require_isa == "sve" else compilers.for_sve)(plain)
    simd = with_sve or plain
    simd_flags = simd.usable(flags_for(variant, settings, target, simd.family()))
    isas = [isa for isa in plain_isas if isa != "sve" or with_sve]

    package = Path(source_root, "src/spmm_cy").resolve()
    sources = {name: [str(package / f"kernels/papers/{name}.c")] for name in PAPER_KERNELS}
    commands, sources = _own_source(own, package) if own else ([], sources)
    kernels, objects = build_records.kernels_of(own), []
    reporting = {each: REPORT_FLAGS[each.family()] for each in {plain, simd}}
    for name, kernel in kernels.items():
        cc, options = (simd, simd_flags) if kernel.uses_simd else (plain, flags)
        for isa in isas if kernel.uses_simd else [""]:
            objects.append(f"{name}_{isa}.o" if isa else f"{name}.o")
            start = [*cc.command, *options, *[f"-DSPMM_ISA_{isa}"] * bool(isa), "-fPIC"]
            commands.append([*start, "-c", *sources[name], *reporting[cc], "-o", objects[-1]])
    # No flags here: -ffast-math would link in code that turns off subnormals for the process.
    commands.append([*plain.command, "-shared", *objects, "-o", LIBRARY])

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        said = [_run(command, scratch, folder.name) for command in commands]
        Path(scratch, LIBRARY).replace(folder / LIBRARY)
    (folder / REPORT).write_text("".join(said), errors="replace")

    return build_records.describe(
        folder,
        plain,
        own,
        isas,
        plain_isas[-1],
        variant=variant,
        target=target,
        flags=shlex.join(flags),
        openmp=uses_openmp(settings),
        commands=[shlex.join(command) for command in commands],
    )


def _isas_allowed(compiler: Compiler, flags: list[str]) -> list[str]:
    macros = compiler.macros(flags)
    return [isa for isa, needed in ISA_MACROS.items() if needed <= macros]


def _own_source(own: OwnKernel, package: Path) -> tuple[list[list[str]], dict[str, list[str]]]:
    """Returns the commands that make its C file, and the arguments that compile that."""
    near = Path(own.source).parent
    if own.source.endswith(".c"):
        return [], {
            own.name: [
                own.source,
                f"-I{near}",
                f"-I{package}/kernels/papers",
                f"-I{package}/core/simd",
            ]
        }
    cython = [sys.executable, "-m", "cython", own.source, "--module-name", CYTHON_MODULE]
    cython.append("--line-directives")  # so that the compiler's report names the .pyx file's lines
    cython += ["-X", CYTHON_DIRECTIVES, f"-I{near}", f"-I{package.parent}", "-o", f"{own.name}.c"]
    headers = near, package / "kernels", sysconfig.get_path("include")
    return [cython], {own.name: [f"{own.name}.c", *(f"-I{folder}" for folder in headers)]}


def _run(command: list[str], folder: str, build: str) -> str:
    """Returns the command and what it said."""
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    said = f"$ {shlex.join(command)}\n{result.stderr}\n"
    if result.returncode:
        raise CompilerError(f"The build {build} failed. Check its source and flags.\n{said}")
    return said
