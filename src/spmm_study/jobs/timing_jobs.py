"""The jobs that own a node, calibration and sweeps, and the plan of a sweep for the models."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from scipy.sparse import csr_array, load_npz

from spmm_cy.analysis.statistics import describe
from spmm_cy.generators import generate
from spmm_cy.hardware.machine import Machine
from spmm_cy.hardware.topology import Topology, detect
from spmm_cy.perfmodel.calibration import whole
from spmm_cy.perfmodel.profile import Profile
from spmm_cy.timing import pinned, provenance
from spmm_cy.timing.control import CONTROL_MATRIX
from spmm_cy.timing.monitor import Tally
from spmm_study import result_files
from spmm_study.bench import sweep
from spmm_study.bench.points import PACKAGE, Point, Size
from spmm_study.config import estimates
from spmm_study.config.experiment import Experiment
from spmm_study.config.recipes import Edited, Recipe
from spmm_study.jobs import logs, store

Records = dict[str, dict[str, Any]]


def node(threads: int) -> Topology:
    """This machine, as far as a job of so many threads may use it."""
    return replace(detect(), cores=min(threads, detect().cores))


def calibrate(
    output: Path,
    threads: int,
    effort: str,
    build_files: Iterable[str] = (),
    retake_budget: float = 0,
    recipe: Recipe | None = None,
) -> None:
    platform, topology = output.parent, node(threads)
    store.claim(platform, topology)
    folders = {folder.name: folder for folder in (Path(file).parent for file in build_files)}
    with _archived(platform, output, recipe) as content:
        measured = platform.name, topology, effort, folders, retake_budget
        content |= whole.calibrate(*measured).to_dict()


def plan(experiment: Experiment, record_files: Iterable[str], machine: Path, output: Path) -> None:
    """A samples file less all that is measured, so that no timing can reach a prediction.

    The matrices' profiles are made here, so that a change to the model reruns no sweep.
    """
    files = [Path(file) for file in record_files]
    records = _read_records(files)
    for record, file in zip(records.values(), files, strict=True):
        record["profile"] = Profile.of(csr_array(load_npz(file.with_suffix(".npz")))).to_dict()
    points = _points(experiment, records, Machine.load(machine).topology.cores)
    described = [_describe(point, records) for point in points]
    head = {"platform": machine.parent.name, "experiment": experiment.name}
    store.write_json(output, head | {"matrices": records, "points": described})


def measure(
    experiment: Experiment,
    record_files: Iterable[str],
    build_files: Iterable[str],
    threads: int,
    output: Path,
    log: Path,
    retake_budget: float = 0,
    recipe: Recipe | None = None,
) -> None:
    platform = output.parents[1]
    with _archived(platform, output, recipe) as content:
        inputs = record_files, build_files
        content |= _samples(experiment, *inputs, platform, node(threads), retake_budget, log)


def _samples(
    experiment: Experiment,
    record_files: Iterable[str],
    build_files: Iterable[str],
    platform: Path,
    topology: Topology,
    retake_budget: float,
    log: Path,
) -> dict[str, Any]:
    store.claim(platform, topology)
    files = [Path(file) for file in record_files]
    records = _read_records(files)
    builds = {Path(file).parent.name: Path(file) for file in build_files}
    hashes = {name: result_files.read(file)["hash"] for name, file in builds.items()}
    sizes = {key: Size(*(record[f] for f in Size._fields)) for key, record in records.items()}
    memory = estimates.memory_here()
    estimates.peak_bytes(experiment, sizes, topology.cores, memory)

    whole = sweep.Sweep(
        points=_points(experiment, records, topology.cores),
        matrix_files={key: f.with_suffix(".npz") for key, f in zip(records, files, strict=True)},
        sizes=sizes,
        build_folders={name: file.parent for name, file in builds.items() if name != PACKAGE},
        topology=topology,
        rounds=experiment.rounds,
        least_seconds=experiment.least_seconds,
        batch_bytes=estimates.batch_bytes(experiment, memory),
        dense_seed=experiment.dense_seed,
        repeatability=experiment.repeatability,
        tail_seconds=experiment.tail_seconds,
        retake_budget=retake_budget,
        usual_control=_usual_control(platform, hashes.get(PACKAGE)),
    )
    origin = provenance.collect(topology)
    outcome = _run_each_binding(whole, logs.Progress(log, f"{experiment.name} on {platform.name}"))
    origin |= outcome.provenance | {"peers": outcome.peers, "builds": hashes}
    origin["quality"] = outcome.tally.quality()
    if outcome.tally.disturbed():
        logs.tell(log, f"{experiment.name} was DISTURBED: {origin['quality']['reason']}")

    notices = list(_notices(experiment, records, topology.cores, outcome.absent))
    for notice in notices:
        logs.tell(log, "{}: {kind}: {subject}: {reason}".format(experiment.name, **notice))
    records[sweep.CONTROL] = _control_record()
    return {
        "platform": platform.name,
        "experiment": experiment.name,
        "provenance": origin,
        "matrices": records,
        "points": [_describe(point, records) | facts for point, facts in outcome.measured.items()],
        "notices": notices,
    }


def _usual_control(platform: Path, package: str | None) -> float | None:
    """The control's time in the platform's quiet sweeps with this build of the library."""
    medians = []
    for file in store.at_hand(platform, "samples").values():
        with contextlib.suppress(OSError, ValueError, KeyError):  # being remade, or of old
            samples = result_files.read(file)
            origin = samples["provenance"]
            if origin["builds"][PACKAGE] == package and not origin["quality"]["disturbed"]:
                medians += [median(p["seconds"]) for p in samples["points"] if p["control"]]
    return median(medians) if medians else None


def _run_each_binding(whole: sweep.Sweep, progress: logs.Progress) -> sweep.Outcome:
    outcome = sweep.Outcome({}, {}, {}, {}, Tally())
    bindings = list(dict.fromkeys(point.cell.binding for point in whole.points))
    for binding in bindings:
        part = replace(whole, points=[p for p in whole.points if p.cell.binding == binding])
        new = pinned.call(partial(sweep.run, part, progress), binding, whole.topology.cores)
        outcome = sweep.Outcome(
            outcome.measured | new.measured,
            outcome.peers | new.peers,
            outcome.absent | new.absent,
            (outcome.provenance or new.provenance) | {"binding": ", ".join(bindings)},
            Tally(outcome.tally + new.tally),
        )
    return outcome


@contextlib.contextmanager
def _archived(platform: Path, output: Path, recipe: Recipe | None) -> Iterator[dict[str, Any]]:
    """A result to fill in. The archive has a copy of it before it becomes the output."""
    content: dict[str, Any] = {}
    try:
        with recipe.followed() if recipe else contextlib.nullcontext():
            yield content
    except Edited as error:
        if not content:
            raise
        copy = store.archive(platform, platform / "edited" / output.name, content)
        raise Edited(f"{error} What it measured is in {copy}.") from None
    content["provenance"]["recipe"] = recipe and recipe.digests
    store.archive(platform, output, content)
    store.write_json(output, content)


def _read_records(files: Iterable[str | Path]) -> Records:
    records = (result_files.read(file) for file in files)
    return {
        record["key"]: {k: v for k, v in record.items() if k not in ("format", "recipe")}
        for record in records
    }


def _points(experiment: Experiment, records: Records, cores: int) -> list[Point]:
    return [point for point in experiment.points(cores) if records[point.cell.matrix]["nnz"]]


def _describe(point: Point, records: Records) -> dict[str, Any]:
    record = records[point.cell.matrix]
    return point.cell._asdict() | {
        "matrix": record["name"],
        "seed": record["seed"],
        "kernel": point.kernel,
        "build": point.build,
        "knobs": dict(point.knobs),
        "control": point.cell.matrix == sweep.CONTROL,
    }


def _control_record() -> dict[str, Any]:
    parameters = dict(CONTROL_MATRIX)
    family, seed = parameters.pop("generator"), parameters.pop("seed")
    label = {"key": sweep.CONTROL, "name": sweep.CONTROL, "family": family, "seed": seed}
    label |= {"parameters": parameters, "stratum": None, "parent": None}
    return describe(generate(**CONTROL_MATRIX)) | label


def _notices(
    experiment: Experiment, records: Records, cores: int, absent: Mapping[str, str]
) -> Iterator[dict[str, str]]:
    if counts := experiment.threads_above(cores):
        subject = f"{', '.join(map(str, counts))} threads"
        yield {"kind": "skipped", "subject": subject, "reason": f"there are only {cores} cores"}
    for key, record in records.items():
        if not record["nnz"]:
            yield {"kind": "skipped", "subject": key, "reason": "it has no entries"}
    for peer, reason in absent.items():
        yield {"kind": "absent", "subject": peer, "reason": reason}
