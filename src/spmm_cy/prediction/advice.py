"""What to expect of one matrix on one machine, as plain data and as text."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

from scipy.sparse import csr_array

from ..analysis.statistics import describe
from ..analysis.strata import STRATA
from ..hardware.machine import Machine
from ..kernels.registry import PAPER_KERNELS
from ..perfmodel.time_model import model_of
from .comparison import compare
from .forecast import Prediction, forecast
from .predict import analyser, threads_on, whole_number
from .risk import THRESHOLD, collapse_risk

Record = dict[str, Any]

FORMAT = 1
WIDEST = 512  # powers of two up to this width are always examined
AT_RISK = 0.25
OF_MATRIX = ("rows", "cols", "nnz", "rows_empty", "row_mean", "row_cv", "row_skewness", "row_gini")


def advise(A: csr_array, machine: Machine, n: int, threads: int | None, dtype: str) -> Record:
    """Returns the advice as plain data. docs/advice.md describes the fields."""
    n, threads = whole_number("the width", n), threads_on(machine, threads)
    problem_for, statistics = analyser(A, machine), describe(A)
    problem = problem_for(n, dtype)
    thread_counts = _powers_of_two(threads)

    @cache
    def tuned(width: int, count: int) -> Prediction:
        return forecast(problem_for(width, dtype), machine, count)

    def way(kernel: str, build: str | None, knobs: Record, count: int) -> Record:
        how: Record = {"kernel": kernel, "build": build, "knobs": knobs, "threads": count}
        return how | asdict(forecast(problem, machine, **how))

    def fastest(ways: Sequence[Record]) -> Record | None:
        return min(ways, key=lambda each: each["seconds"], default=None)

    ours = [way("tuned", "package", {}, count) for count in thread_counts]
    known = model_of(machine).coefficients.settings if dtype == "float32" else []
    calibrated = [setting for setting in known if setting.kernel in PAPER_KERNELS]
    main = [setting for setting in calibrated if setting.build == calibrated[0].build]
    papers = [way(s.kernel, s.build, dict(s.knobs), count) for count in thread_counts for s in main]
    widths = sorted({n, *_powers_of_two(max(WIDEST, 1 << n.bit_length()))})
    steps = [
        *_steps("threads", {count: tuned(n, count) for count in thread_counts}),
        *_steps("width", {width: tuned(width, threads) for width in widths}),
    ]
    topology = machine.topology
    return {
        "format": FORMAT,
        "machine": {"cpu": topology.cpu, "cores": topology.cores, "isa": machine.isa},
        "matrix": {key: statistics[key] for key in OF_MATRIX},
        "strata": [
            {
                "stratum": name,
                "rows": statistics[f"rows_{name}"],
                "share": statistics[f"share_{name}"],
            }
            for name in STRATA
        ],
        "learnt_strata": [s._asdict() for s in problem.profile.strata] if problem.profile else [],
        "width": n,
        "dtype": dtype,
        "expected": ours[-1],
        "best": fastest(ours + papers),
        "best_of_papers": fastest(papers),
        **compare(A, problem, machine, threads),
        "steps": steps,
        "widths_at_risk": [step["step_to"] for step in _risky(steps, "width")],
    }


def as_text(advice: Mapping[str, Any]) -> str:
    machine, matrix, expected = advice["machine"], advice["matrix"], advice["expected"]
    about = {
        "machine": "{cpu}; cores: {cores}; {isa}".format(**machine),
        "matrix": "{rows:,} x {cols:,} with {nnz:,} entries".format(**matrix),
        "rows": "mean {row_mean:.1f}, CV {row_cv:.2f}, Gini {row_gini:.2f}".format(**matrix),
        "product": "width {width}, {dtype}".format(**advice),
    }
    strata = [("stratum (entries a row)", "rows", "share of entries")] + [
        (s["stratum"].replace("_up", "+").replace("_", "-"), f"{s['rows']:,}", f"{s['share']:.1%}")
        for s in advice["strata"]
    ]
    ways = [("", "kernel", "threads", "GFLOP/s", "ms (80% interval)", "bottleneck")] + [
        (key.replace("_", " "), *_way_in_words(advice[key]))
        for key in ("expected", "best", "best_of_papers")
        if advice[key]
    ]
    lines = [
        f"  {axis} {step['step_from']} -> {step['step_to']}: risk {step['risk']:.0%}, "
        f"{step['gflops_from']:.3g} -> {step['gflops_to']:.3g} GFLOP/s ({step['bottleneck']})"
        for axis in ("width", "threads")
        for step in _risky(advice["steps"], axis)
    ]
    title = f"Steps in width or threads that may cost {expected['kernel']} over {THRESHOLD:.0%}:"
    risks = "\n".join([title, *(lines or [f"  none has a risk of {AT_RISK:.0%} or more"])])
    tables: list[Sequence[Sequence[str]]] = [[*about.items()], strata, ways, [*_answers(advice)]]
    return "\n\n".join([*map(aligned, tables), risks])


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _answers(advice: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    speedup, memory, pays = advice["speedup"], advice["bytes"], advice["plan_pays_after"]
    for other, name in ("scipy", "SciPy"), ("dense", "dense, at the machine's peak"):
        if speedup[other] is not None:
            yield f"speed-up over {name}", f"{speedup[other]:,.2f}"
    names = {"plan": "the plan", "x_and_y": "X and Y", "scratch": "scratch", "dense": "a dense A"}
    sizes = (f"{name} {memory[key] / 2**20:,.1f}" for key, name in names.items())
    yield "memory, in MiB", "; ".join(sizes)
    if advice["plan_seconds"] is None:
        yield "making the plan", "not in this calibration: calibrate again"
        return
    yield "making the plan", f"{1e3 * advice['plan_seconds']:.3g} ms"
    for other, name in ("scipy", "SciPy"), ("spmm", "spmm"):
        count = pays[other]
        yield f"it pays against {name}", f"from product {count:,}" if count else "never"


def _way_in_words(way: Record) -> tuple[str, ...]:
    knobs = (f"{name}={value}" for name, value in way["knobs"].items())
    times = (f"{1e3 * way[key]:.3g}" for key in ("seconds", "low", "high"))
    return (
        " ".join([way["kernel"], *knobs]),
        str(way["threads"]),
        f"{way['gflops']:.3g}",
        "{} ({} to {})".format(*times),
        way["bottleneck"],
    )


def _powers_of_two(last: int) -> list[int]:
    return sorted({1 << power for power in range(last.bit_length())} | {last})


def _steps(axis: str, line: Mapping[int, Prediction]) -> list[Record]:
    return [
        {"axis": axis, "step_from": start, "step_to": end, "risk": collapse_risk(before, after)}
        | {"gflops_from": before.gflops, "gflops_to": after.gflops, "bottleneck": after.bottleneck}
        for (start, before), (end, after) in itertools.pairwise(line.items())
    ]


def _risky(steps: Sequence[Record], axis: str) -> list[Record]:
    return [step for step in steps if step["axis"] == axis and step["risk"] >= AT_RISK]
