"""The study's builds: the papers' kernels, or one of its own, compiled with a variant's flags."""

import hashlib
import json
import platform
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import spmm_cy
from spmm_cy.core.instruction_sets import ISAS
from spmm_cy.files import write_json
from spmm_cy.hardware.topology import A64FX_ID, detect
from spmm_cy.kernels.baselines import BUILD_FORMAT, LIBRARY, PACKAGE, RECORD, Build
from spmm_cy.kernels.registry import PAPER_KERNELS, Kernel
from spmm_cy.timing import pinned
from spmm_study.bench import compilers, disassembly, vectorisation
from spmm_study.bench.compilers import Compiler, CompilerError
from spmm_study.bench.own_kernels import CYTHON_MODULE, OwnKernel, initialised

Settings = Mapping[str, Mapping[str, str]]  # target -> compiler family -> flags

REPORT, DISASSEMBLY = "vectorisation.txt", "disassembly.txt"  # beside each build's record
# These have a compiler say what it vectorised, and why not. They change no code.
REPORT_FLAGS = {
    "gcc": ["-fopt-info-vec-optimized-missed"],
    "clang": [f"-Rpass{kind}=loop-vectorize" for kind in ("", "-missed", "-analysis")],
}
CYTHON_DIRECTIVES = "language_level=3,boundscheck=False,wraparound=False,cdivision=True"
KERNEL_PACKAGES = ("spmm_cy.core.", "spmm_cy.formats.", "spmm_cy.kernels.")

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
    return any("-fopenmp" in flags for target in settings.values() for flags in target.values())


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
    kernels, objects = _kernels(own), []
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
        said = [_run(command, scratch, variant) for command in commands]
        Path(scratch, LIBRARY).replace(folder / LIBRARY)
    (folder / REPORT).write_text("".join(said), errors="replace")

    listing = _keep_disassembly(plain.objdump(), folder / LIBRARY, folder)
    runs_here = plain.arch() == platform.machine() and plain_isas[-1] in ISAS
    survey = partial(_survey, listing, own, folder / LIBRARY, isas, plain_isas[-1], runs_here)
    try:  # a new kernel may well crash, so it first runs in a process of its own
        surveyed = pinned.call(survey, "close", 1) if own else survey()
    except (RuntimeError, OSError) as error:
        raise CompilerError(f"The build {folder.name} compiles, but cannot run. {error}") from None
    return _write_record(
        folder,
        variant=variant,
        target=target,
        compiler=plain.version(),
        family=plain.family(),
        flags=shlex.join(flags),
        openmp=uses_openmp(settings),
        commands=[shlex.join(command) for command in commands],
        hash=_hash([folder / LIBRARY]),
        isa=plain_isas[-1],
        isas=isas,
        own=own and asdict(own),
        **surveyed,
    )


def load(folder: Path) -> Build:
    """Like Build.load, but also for the build of a study's own kernel."""
    build, own = Build.load(folder), json.loads((folder / RECORD).read_text()).get("own")
    initialised(build.library)
    return replace(build, kernels=_kernels(own and OwnKernel(**own)))


def describe_package(folder: str | Path, require_isa: str | None = None) -> dict[str, Any]:
    """Writes a build record for the installed library, which is timed as users get it."""
    if require_isa and require_isa not in ISAS:
        hint = f" If the CPU has it, the compiler had no arm_sve.h. {compilers.SVE_HINT}"
        raise CompilerError(
            f"This platform needs {require_isa}, but spmm_cy runs only {', '.join(ISAS)} on "
            f"{detect().cpu}.{hint if require_isa == 'sve' and 'neon' in ISAS else ''}"
        )
    about, build = spmm_cy.info(), Build.load()
    listing = _keep_disassembly(vectorisation.native_objdump(), build.path, Path(folder))
    return _write_record(
        Path(folder),
        variant=PACKAGE,
        target=detect().arch,
        compiler=about["compiler"],
        family="clang" if "clang" in about["compiler"].lower() else "gcc",
        flags=about["flags"],
        openmp=True,
        commands=[],
        hash=_hash(_compiled_kernels()),
        isa=build.simd_isa(),
        isas=ISAS,
        own=None,
        **_vectorisation(listing, PAPER_KERNELS, build.simd_isa(), build),
    )


def _compiled_kernels() -> list[Path]:
    names = sorted(name for name in sys.modules if name.startswith(KERNEL_PACKAGES))
    files = [Path(sys.modules[name].__file__ or "") for name in names]
    return [file for file in files if file.suffix == ".so"]


def _isas_allowed(compiler: Compiler, flags: list[str]) -> list[str]:
    macros = compiler.macros(flags)
    return [isa for isa, needed in ISA_MACROS.items() if needed <= macros]


def _kernels(own: OwnKernel | None) -> Mapping[str, Kernel]:
    return {own.name: own.entry()} if own else PAPER_KERNELS


def _own_source(own: OwnKernel, package: Path) -> tuple[list[list[str]], dict[str, list[str]]]:
    """Returns the commands that make its C file, and the arguments that compile that."""
    near = Path(own.source).parent
    if own.source.endswith(".c"):
        return [], {own.name: [own.source, f"-I{package}/kernels/papers", f"-I{package}/core/simd"]}
    cython = [sys.executable, "-m", "cython", own.source, "--module-name", CYTHON_MODULE]
    cython += ["-X", CYTHON_DIRECTIVES, f"-I{near}", f"-I{package.parent}", "-o", f"{own.name}.c"]
    headers = near, package / "kernels", sysconfig.get_path("include")
    return [cython], {own.name: [f"{own.name}.c", *(f"-I{folder}" for folder in headers)]}


def _run(command: list[str], folder: str, variant: str) -> str:
    """Returns the command and what it said."""
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    said = f"$ {shlex.join(command)}\n{result.stderr}\n"
    if result.returncode:
        raise CompilerError(f"The build {variant} failed. Check its source and flags.\n{said}")
    return said


def _keep_disassembly(objdump: str, library: Path, folder: Path) -> str:
    listing = disassembly.disassemble(objdump, library)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / DISASSEMBLY).write_text(listing)
    return listing


def _survey(
    listing: str, own: OwnKernel | None, library: Path, isas: list[str], isa: str, runs_here: bool
) -> dict[str, Any]:
    kernels = _kernels(own)
    if own and f"<spmm_{own.name}{f'_{isas[-1]}' * own.simd}>:" not in listing:
        function = f"FOR_ISA(spmm_{own.name})" if own.simd else f"spmm_{own.name}"
        raise CompilerError(f"{own.source} defines no function {function}.")
    if not runs_here:
        return _vectorisation(listing, kernels, isas[-1], None)
    build = Build(vectorisation.load_copy(library), isas, isa, False, library, kernels)
    return _vectorisation(listing, kernels, build.simd_isa(), build)


def _vectorisation(
    listing: str, kernels: Mapping[str, Kernel], isa: str, build: Build | None
) -> dict[str, Any]:
    """The totals are those of `reference`, or of the study's own kernel."""
    surveyed = vectorisation.survey(disassembly.arithmetic(listing), kernels, isa, build)
    first = (surveyed.get("reference") or next(iter(surveyed.values())))["instructions"]
    return {
        "vector_instructions": sum(first.values()) - first.get("scalar", 0),
        "sve_instructions": first.get("sve", 0),
        "traced": build is not None,
        "kernels": surveyed,
    }


def _hash(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def _write_record(folder: Path, **fields: object) -> dict[str, Any]:
    record = {"format": BUILD_FORMAT} | fields
    write_json(folder / RECORD, record)
    return record
