"""What the compilers vectorised, and where a SIMD build did not run as one."""

from collections.abc import Iterator

import pandas as pd

from spmm_study.report.results import PlatformResults, Results, listed

# The table's columns: classes of arithmetic instructions, and the widths that builds trace.
CLASSES = ("scalar", "sse", "avx", "avx512", "neon", "sve")
WIDTHS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
VECTORISER_ON = {"-ftree-vectorize", "-ftree-loop-vectorize", "-fvectorize"}
VECTORISER_OFF = {"-fno-tree-vectorize", "-fno-tree-loop-vectorize", "-fno-vectorize"}


def vectorisation_table(results: Results) -> pd.DataFrame:
    """A row for each kernel of each build that recorded its kernels."""
    rows = [
        (
            *(build["platform"], build["variant"], kernel, is_simd(build["flags"])),
            *(facts["instructions"].get(kind, 0) for kind in CLASSES),
            facts["arithmetic"] is not None,
            *((facts["arithmetic"] or {}).get(str(n)) for n in WIDTHS),
        )
        for build in results.builds
        for kernel, facts in build.get("kernels", {}).items()
    ]
    counts = [f"{kind}_instructions" for kind in CLASSES]
    widths = [f"arithmetic_n{n}" for n in WIDTHS]
    columns = ["platform", "build", "kernel", "simd", *counts, "traced", *widths]
    return pd.DataFrame(rows, columns=columns)


def is_simd(flags: str) -> bool:
    """Returns whether the flags leave the vectoriser on. The last flag that sets it counts."""
    switches = [flag for flag in flags.split() if flag in VECTORISER_ON | VECTORISER_OFF]
    levels = [flag for flag in flags.split() if flag.startswith("-O")] or ["-O0"]
    return switches[-1] in VECTORISER_ON if switches else levels[-1] not in ("-O0", "-O1", "-Og")


def scalar_findings(results: PlatformResults) -> Iterator[str]:
    points = results.points[results.points.n > 1]
    simd = (build["variant"] for build in results.builds if is_simd(build.get("flags", "")))
    for name in dict.fromkeys(simd):  # each of a study's own kernels has a further build
        own = points[points.build == name]
        if where := _kernels_and_widths(own[own.arithmetic == "scalar"], own):
            yield f"The build {name} allows SIMD, but ran scalar code in {where}."
        if where := _kernels_and_widths(own[(own.arithmetic == "neon") & (own.isa == "sve")], own):
            yield f"The build {name} is for SVE, but ran NEON code in {where}."


def _kernels_and_widths(found: pd.DataFrame, timed: pd.DataFrame) -> str:
    """Formats them as in "v1, v3 at n = 2, 4; tiled (some settings) at n = 16"."""
    kernels: dict[str, list[str]] = {}
    for kernel, points in found.groupby("kernel", sort=False):
        alike = timed[(timed.kernel == kernel) & timed.n.isin(points.n)]
        name = f"{kernel}{' (some settings)' if alike.arithmetic.nunique() > 1 else ''}"
        kernels.setdefault(listed(sorted(set(points.n))), []).append(name)
    return "; ".join(f"{listed(names)} at n = {widths}" for widths, names in kernels.items())
