"""The time model's answer for one product, by a plan or by one of the papers' kernels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp
from typing import Any

from ..analysis.problem import Problem
from ..analysis.strata import Stratum
from ..hardware.machine import Machine
from ..kernels.registry import KERNELS, PAPER_KERNELS
from ..perfmodel.coefficients import Setting
from ..perfmodel.features import AccessPattern
from ..perfmodel.time_model import Work, model_of
from ..planner.choice import choose, choose_within
from ..planner.costs import access_of, setting_of
from .bottleneck import bottleneck

SCIPY = Setting("scipy", None)


@dataclass(frozen=True)
class Prediction:
    seconds: float
    low: float  # `low` to `high` is an 80% interval for `seconds`
    high: float
    gflops: float
    bottleneck: str  # memory, latency, arithmetic, row overhead or imbalance


def forecast(problem: Problem, machine: Machine, *how: Any, **named: Any) -> Prediction:
    """Takes the arguments of `work_of`."""
    return prediction_of(*work_of(problem, machine, *how, **named), machine)


def work_of(
    problem: Problem,
    machine: Machine,
    threads: int,
    kernel: str = "tuned",
    build: str | None = None,
    knobs: Mapping[str, Any] | None = None,
    placement: str = "first_touch",
    strata: Sequence[Stratum] | None = None,
) -> tuple[Work, Setting]:
    """`strata` replaces those that were learnt from the matrix, to show what learning gains."""
    model = model_of(machine)
    if kernel in ("tuned", "fixed_format"):
        name = KERNELS[kernel].resolve(knobs or {}).get("format")
        schedule = choose_within(str(name), problem, machine) if name else choose(problem, machine)
        if schedule is None:
            raise ValueError(f"The storage format {name} does not apply to this product.")
        setting = setting_of(schedule, model)
        access = access_of(schedule, problem, machine, threads)
    elif kernel in PAPER_KERNELS:
        resolved = KERNELS[kernel].resolve(knobs or {})
        setting, access = row_loop(problem, Setting.of(kernel, build, resolved), threads)
    else:
        raise ValueError(f"The model covers tuned and the papers' kernels, not {kernel!r}.")
    access = access._replace(placement=placement, strata=strata or access.strata)
    return Work.of(problem, access, machine.topology), setting


def prediction_of(work: Work, setting: Setting, machine: Machine) -> Prediction:
    model, problem = model_of(machine), work.problem
    seconds, spread = model.seconds(work, setting), exp(machine.kernels["log_spread"])
    limit = bottleneck(work, model.costs(work, setting), seconds, machine)
    return Prediction(
        seconds, seconds / spread, seconds * spread, problem.flops / seconds / 1e9, limit
    )


def row_loop(problem: Problem, setting: Setting, threads: int) -> tuple[Setting, AccessPattern]:
    """Describes a plain loop over CSR: one of the papers' kernels, or SciPy's. It also returns the
    setting whose costs apply, since `split` changes who does the work and not what it costs."""
    profile, knobs = problem.profile, dict(setting.knobs)
    assert profile is not None
    share = profile.busiest_share(threads)
    if knobs.pop("split", "rows") == "entries":
        share = profile.longest_row / max(problem.nnz, 1)
    pattern = profile.strata, profile.length_changes, profile.locality
    access = AccessPattern(problem.n, threads, max(1 / threads, share), *pattern)
    if setting.kernel == "packed":
        access = access._replace(panel=min(problem.n, knobs["tile"]), packings=1, readers=threads)
    if setting.kernel == "kblocked":
        access = access._replace(column_block=knobs["block"])
    if setting.kernel == "prefetch" and knobs["distance"] == 0:
        return Setting("reference", setting.build), access
    return Setting.of(setting.kernel, setting.build, knobs), access
