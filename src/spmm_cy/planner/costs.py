"""Puts a schedule in the time model's terms: an access pattern, and an inner loop."""

from collections.abc import Iterable
from functools import lru_cache
from math import ceil, gcd, inf

from ..analysis.problem import Problem
from ..analysis.profile import Profile
from ..core._core import Packing, Schedule, useful_threads
from ..core.sparse import max_row_length
from ..formats import Format
from ..hardware.machine import Machine
from ..perfmodel.coefficients import Setting
from ..perfmodel.features import AccessPattern
from ..perfmodel.time_model import TimeModel, Work, model_of

HERTZ = 3e9  # for a format that gives its own cycles

_random_profile = lru_cache(maxsize=16)(Profile.of_random)


def seconds_of(
    schedules: Iterable[Schedule], problem: Problem, machine: Machine, threads: int
) -> list[float]:
    model, seconds = model_of(machine), []
    counted: dict[tuple[object, ...], Work] = {}
    for schedule in schedules:
        key = schedule.format, schedule.panel, schedule.packing, schedule.stream
        if key not in counted:
            access = access_of(schedule, problem, machine, threads)
            counted[key] = Work.of(problem, access, machine.topology)
        if (cycles := schedule.format.cost(schedule, problem, machine)) is not None:
            seconds.append(cycles / HERTZ / counted[key].access.threads)
        elif _layout(schedule.format, model):
            seconds.append(model.seconds(counted[key], setting_of(schedule, model)))
        else:  # only tuning can choose it, until it has been calibrated
            seconds.append(inf)
    return seconds


def access_of(
    schedule: Schedule, problem: Problem, machine: Machine, threads: int
) -> AccessPattern:
    sums = problem.n * problem.itemsize
    threads = min(threads, useful_threads(problem.rows, problem.nnz, sums))
    profile = problem.profile or _random_profile(problem.rows, problem.cols, problem.nnz)
    cpus = machine.topology.all_cpus
    unsplit = min(profile.longest_row, max_row_length(problem.rows, problem.nnz, cpus))
    of_csr = AccessPattern(
        *(schedule.panel, threads, max(1 / threads, unsplit / max(problem.nnz, 1))),
        *(profile.strata, profile.length_changes, profile.locality),
        *_copies(schedule, problem.n, machine, threads),
        streams_y=schedule.stream and sums % machine.vector_bytes == 0,  # as the driver decides
    )
    access: AccessPattern = schedule.format.access_pattern(of_csr, problem)
    return access


def setting_of(schedule: Schedule, model: TimeModel | None = None) -> Setting:
    """Names the schedule's inner loop, or the one that stands in for it in `model`."""
    format, prefetch = schedule.format, bool(schedule.prefetch) + schedule.prefetch_l2
    layout = _layout(format, model) if model else format.key
    if model and not layout:
        raise ValueError(
            f"A plan would use the storage format {format.name}, for which the calibration of "
            f"{model.machine.platform} has no costs. Calibrate again, or set the format's "
            "calibrated_as."
        )
    aligned = int(schedule.packing is not Packing.DIRECT)
    knobs = ("aligned", aligned), ("layout", layout), ("prefetch", prefetch)
    return Setting("tuned", "package", knobs)


def _layout(format: Format, model: TimeModel) -> str | None:
    keys = format.key, format.calibrated_as
    return next((key for key in keys if key and key in model.coefficients.layouts), None)


def _copies(schedule: Schedule, n: int, machine: Machine, threads: int) -> tuple[float, int]:
    """Returns how often each column of X is copied, and how many threads read one copy."""
    if schedule.packing is Packing.PRIVATE:  # every user of a panel packs it
        passes = ceil(n / schedule.panel)
        return (passes + threads - gcd(passes, threads)) / passes, 1
    if schedule.packing is Packing.REPLICATED:
        domains = machine.topology.domains_used(threads)
        return domains, ceil(threads / domains)
    return (1, threads) if schedule.packing is Packing.SHARED else (0, 0)
