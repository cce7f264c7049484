"""The kernels and build variants that a study declares, beside those of the checkout."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from spmm_cy.kernels.registry import KERNELS
from spmm_study import StudyError
from spmm_study.bench import counters
from spmm_study.bench.builds import Settings, lookup
from spmm_study.bench.own_kernels import OwnKernel, build_name
from spmm_study.bench.peers import PEERS
from spmm_study.config import schema, settings
from spmm_study.report import columns

TARGETS, FAMILIES = ("x86_64", "a64fx", "aarch64", "any"), ("gcc", "clang")
SIZES = "rows", "cols", "n"
# A knob is a key of an experiment's item, and a column of the tables.
NO_KNOBS = {
    *(*columns.IDENTITY, *columns.VALUES, *columns.INTERNAL, *counters.NAMES),
    *("matrices", "kernels", "seeds", "figure", "control", "model", "level", "ratio"),
}


@dataclass(frozen=True)
class BuildSpec:
    variant: str
    flags: Settings
    compiler: str | None = None  # by default, the platform's
    kernel: OwnKernel | None = None  # by default, the papers'


def own_kernels(
    declared: Mapping[str, Any], variants: Mapping[str, BuildSpec]
) -> dict[str, OwnKernel]:
    flags = (f for each in variants.values() for t in each.flags.values() for f in t.values())
    include = sorted({word[2:] for f in flags for word in shlex.split(f) if word.startswith("-I")})
    kernels = {name: OwnKernel(name, include=include, **given) for name, given in declared.items()}
    for name, kernel in kernels.items():
        where = f"In the kernel {name}"
        if name in (*KERNELS, *PEERS):
            raise StudyError(f"The name {name} is taken. Give {kernel.source} another.")
        if not Path(kernel.source).is_file():
            raise StudyError(f"{where}: there is no file {kernel.source}.")
        if kernel.simd and kernel.source.endswith(".pyx"):
            raise StudyError(f"{where}: `simd` is for a kernel in C.")
        if taken := NO_KNOBS & kernel.knobs.keys():
            raise StudyError(f"{where}: the name {min(taken)} is taken. Give that knob another.")
        numbers = (knob for knob, each in kernel.entry().knobs.items() if type(each.default) is int)
        known = [*SIZES, *numbers]
        for factor in kernel.scratch:
            if isinstance(factor, str) and factor not in known:
                hint = schema.choices(factor, known)
                raise StudyError(f"{where}, at scratch: {factor!r} is unknown. {hint}")
    return kernels


def variants(declared: Mapping[str, Any]) -> dict[str, BuildSpec]:
    specs = {name: BuildSpec(name, flags) for name, flags in settings.read_builds().items()}
    for name, given in declared.items():
        specs[name] = _variant(name, {"flags": given} if isinstance(given, str) else given, specs)
    return specs


def builds(
    variants: dict[str, BuildSpec], kernels: Mapping[str, OwnKernel]
) -> dict[str, BuildSpec]:
    """Returns every build that the study could make."""
    return variants | {
        build_name(variant, name): replace(spec, kernel=kernel)
        for variant, spec in variants.items()
        for name, kernel in kernels.items()
    }


def _variant(name: str, given: Mapping[str, Any], known: Mapping[str, BuildSpec]) -> BuildSpec:
    flags = {target: given[target] for target in TARGETS if target in given}
    if "flags" in given:
        flags = {"any": {"any": given["flags"]}} | flags
    try:
        for text in [given.get("compiler", ""), *(f for t in flags.values() for f in t.values())]:
            shlex.split(text)
    except ValueError as error:
        raise StudyError(f"In the build {name}: {text!r} has a mistake: {error}.") from None
    if flags and "extends" not in given:
        return BuildSpec(name, flags, given.get("compiler"))

    parent = given.get("extends", name if name in known else "native")
    if parent not in known:
        hint = schema.choices(parent, known)
        raise StudyError(f"The build {name} extends {parent!r}, which is not above it. {hint}")
    base = known[parent]
    joined = {
        target: {
            family: f"{first} {lookup(flags, target, family) or ''}".strip()
            for family in FAMILIES
            if (first := lookup(base.flags, target, family)) is not None
        }
        for target in TARGETS
    }
    return BuildSpec(name, joined, given.get("compiler", base.compiler))
