"""The study's builds: the papers' kernels, compiled again with each variant's flags."""

import hashlib
import platform
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import spmm_cy
from spmm_cy.core.instruction_sets import ISAS
from spmm_cy.files import write_json
from spmm_cy.hardware.topology import A64FX_ID, detect
from spmm_cy.kernels.baselines import BUILD_FORMAT, LIBRARY, PACKAGE, RECORD, Build
from spmm_cy.kernels.registry import PAPER_KERNELS
from spmm_study.bench import compilers, disassembly, vectorisation
from spmm_study.bench.compilers import Compiler, CompilerError
from spmm_study.bench.disassembly import Instruction

Settings = Mapping[str, Mapping[str, str]]  # target -> compiler family -> flags

PAPER_SOURCES = Path("src/spmm_cy/kernels/papers")
KERNEL_PACKAGES = ("spmm_cy.core.", "spmm_cy.formats.", "spmm_cy.kernels.")

# What a compiler defines when its flags allow an instruction set. Slowest first.
ISA_MACROS: dict[str, set[str]] = {
    "scalar": set(),
    "avx2": {"__AVX2__", "__FMA__"},
    "avx512": {"__AVX512F__", "__AVX512VL__", "__AVX512DQ__", "__FMA__"},
    "neon": {"__aarch64__", "__ARM_NEON"},
    "sve": {"__ARM_FEATURE_SVE"},
}


def flags_for(variant: str, settings: Settings, target: str, family: str) -> list[str]:
    families = settings.get(target, settings.get("any", {}))
    flags = families.get(family, families.get("any"))
    if flags is None:
        raise CompilerError(
            f"The build {variant} has no flags for {family} on {target}. "
            f"Add builds.{variant}.{target}.{family} to config/builds.yaml."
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
) -> dict[str, Any]:
    """Compiles the kernels into `folder`, and returns the record that it leaves beside them."""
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

    commands = []
    for name, kernel in PAPER_KERNELS.items():
        source = "-fPIC", "-c", str(Path(source_root, PAPER_SOURCES).resolve() / f"{name}.c")
        if kernel.uses_simd:
            commands += [
                [*simd.command, *simd_flags, f"-DSPMM_ISA_{isa}", *source, "-o", f"{name}_{isa}.o"]
                for isa in isas
            ]
        else:
            commands.append([*plain.command, *flags, *source, "-o", f"{name}.o"])
    # No flags here: -ffast-math would link in code that turns off subnormals for the process.
    commands.append([*plain.command, "-shared", *(line[-1] for line in commands), "-o", LIBRARY])

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as objects:
        for command in commands:
            _run(command, objects, variant)
        Path(objects, LIBRARY).replace(folder / LIBRARY)

    code = disassembly.arithmetic(plain.objdump(), folder / LIBRARY)
    build = None
    if plain.arch() == platform.machine() and plain_isas[-1] in ISAS:
        library = vectorisation.load_copy(folder / LIBRARY)
        build = Build(library, isas, plain_isas[-1], openmp=False, path=folder / LIBRARY)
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
        **_vectorisation(code, build, build.simd_isa() if build else isas[-1]),
    )


def describe_package(folder: str | Path, require_isa: str | None = None) -> dict[str, Any]:
    """Writes a build record for the installed library, which is timed as users get it."""
    if require_isa and require_isa not in ISAS:
        hint = f" If the CPU has it, the compiler had no arm_sve.h. {compilers.SVE_HINT}"
        raise CompilerError(
            f"This platform needs {require_isa}, but spmm_cy runs only {', '.join(ISAS)} on "
            f"{detect().cpu}.{hint if require_isa == 'sve' and 'neon' in ISAS else ''}"
        )
    about, build = spmm_cy.info(), Build.load()
    code = disassembly.arithmetic(vectorisation.native_objdump(), build.path)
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
        **_vectorisation(code, build, build.simd_isa()),
    )


def _compiled_kernels() -> list[Path]:
    names = sorted(name for name in sys.modules if name.startswith(KERNEL_PACKAGES))
    files = [Path(sys.modules[name].__file__ or "") for name in names]
    return [file for file in files if file.suffix == ".so"]


def _isas_allowed(compiler: Compiler, flags: list[str]) -> list[str]:
    macros = compiler.macros(flags)
    return [isa for isa, needed in ISA_MACROS.items() if needed <= macros]


def _run(command: list[str], folder: str, variant: str) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise CompilerError(
            f"The build {variant} failed. Check its flags in config/builds.yaml.\n"
            f"$ {shlex.join(command)}\n{result.stderr.strip()}"
        )


def _vectorisation(code: list[Instruction], build: Build | None, isa: str) -> dict[str, Any]:
    kernels = vectorisation.survey(code, isa, build)
    reference = kernels["reference"]["instructions"]
    return {
        "vector_instructions": sum(reference.values()) - reference.get("scalar", 0),
        "sve_instructions": reference.get("sve", 0),
        "traced": build is not None,
        "kernels": kernels,
    }


def _hash(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def _write_record(folder: Path, **fields: object) -> dict[str, Any]:
    record = {"format": BUILD_FORMAT} | fields
    write_json(folder / RECORD, record)
    return record
