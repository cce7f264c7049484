"""What is known of a build once it is compiled: build.json, and the disassembly beside it."""

import hashlib
import json
import platform
import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import spmm_cy
from spmm_cy.core.instruction_sets import ISAS
from spmm_cy.files import write_json
from spmm_cy.hardware.topology import detect
from spmm_cy.kernels.baselines import BUILD_FORMAT, LIBRARY, PACKAGE, RECORD, Build
from spmm_cy.kernels.registry import PAPER_KERNELS, Kernel
from spmm_cy.timing import pinned
from spmm_study.bench import compilers, disassembly, vectorisation
from spmm_study.bench.compilers import Compiler, CompilerError
from spmm_study.bench.own_kernels import OwnKernel, initialised

DISASSEMBLY = "disassembly.txt"
KERNEL_PACKAGES = ("spmm_cy.core.", "spmm_cy.formats.", "spmm_cy.kernels.")


def describe(
    folder: Path,
    compiler: Compiler,
    own: OwnKernel | None,
    isas: list[str],
    isa: str,
    **how: object,
) -> dict[str, Any]:
    """Writes the record of the library in `folder`, with `how` it was compiled."""
    listing = _keep_disassembly(compiler.objdump(), folder / LIBRARY, folder)
    runs_here = compiler.arch() == platform.machine() and isa in ISAS
    if own and f"<spmm_{own.name}{f'_{isas[-1]}' * own.simd}>:" not in listing:
        function = f"FOR_ISA(spmm_{own.name})" if own.simd else f"spmm_{own.name}"
        raise CompilerError(f"{own.source} defines no public function {function}.")
    survey = partial(_survey, listing, own, folder / LIBRARY, isas, isa)
    try:  # a study's own kernel may crash, if only at a width that it was not written for
        surveyed = pinned.call(partial(survey, runs_here), "close", 1) if own else survey(runs_here)
    except pinned.EndedEarly:
        surveyed = survey(False)
    except OSError as error:
        raise CompilerError(f"The build {folder.name} compiles, but cannot load: {error}") from None
    return _write_record(
        folder,
        **how,
        compiler=compiler.version(),
        family=compiler.family(),
        hash=_hash([folder / LIBRARY]),
        isa=isa,
        isas=isas,
        own=own and asdict(own),
        **surveyed,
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


def load(folder: Path) -> Build:
    """Like Build.load, but also for the build of a study's own kernel."""
    build, own = Build.load(folder), json.loads((folder / RECORD).read_text()).get("own")
    initialised(build.library)
    return replace(build, kernels=kernels_of(own and OwnKernel(**own)))


def _keep_disassembly(objdump: str, library: Path, folder: Path) -> str:
    listing = disassembly.disassemble(objdump, library)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / DISASSEMBLY).write_text(listing)
    return listing


def _survey(
    listing: str, own: OwnKernel | None, library: Path, isas: list[str], isa: str, runs_here: bool
) -> dict[str, Any]:
    kernels = kernels_of(own)
    if not runs_here:
        return _vectorisation(listing, kernels, isas[-1], None)
    build = Build(vectorisation.load_copy(library), isas, isa, False, library, kernels)
    return _vectorisation(listing, kernels, build.simd_isa(), build)


def _compiled_kernels() -> list[Path]:
    names = sorted(name for name in sys.modules if name.startswith(KERNEL_PACKAGES))
    files = [Path(sys.modules[name].__file__ or "") for name in names]
    return [file for file in files if file.suffix == ".so"]


def kernels_of(own: OwnKernel | None) -> Mapping[str, Kernel]:
    return {own.name: own.entry()} if own else PAPER_KERNELS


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
