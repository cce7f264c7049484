"""The jobs that own a node (calibration and sweeps), and the one that lists a sweep's points."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from scipy.sparse import csr_array, load_npz

from spmm_cy.analysis.statistics import describe
from spmm_cy.calibration.machine import measure_machine
from spmm_cy.generators import generate
from spmm_cy.hardware.machine import Machine
from spmm_cy.hardware.quotas import memory_limit
from spmm_cy.kernels.baselines import PACKAGE, RECORD
from spmm_cy.prediction.predict import analyser
from spmm_cy.timing import pinned
from spmm_cy.timing.monitor import CONTROL_MATRIX
from spmm_study import result_files
from spmm_study.bench import sweep
from spmm_study.bench.points import PEER, Point, size_of
from spmm_study.config import estimates
from spmm_study.config.experiment import Experiment
from spmm_study.config.fingerprints import Fingerprint, SourcesEdited
from spmm_study.jobs import earlier_samples, logs, node
from spmm_study.result_files import KEY

Records = dict[str, dict[str, Any]]


def write_machine_file(
    output: Path,
    threads: int,
    effort: str,
    build_files: Iterable[str] = (),
    retake_budget: float = 0,
    fingerprint: Fingerprint | None = None,
) -> None:
    platform = output.parent
    topology, builds = node.register(platform, threads), _build_folders(build_files)
    with _archived(platform, output, fingerprint) as content:
        content |= measure_machine(platform.name, topology, effort, builds, retake_budget).to_dict()


def write_point_list(
    experiment: Experiment, record_files: Iterable[str], machine: Path, output: Path
) -> None:
    """A samples file less all that is measured, so that no timing can reach a prediction."""
    records, arrays = _read_matrices(record_files)
    calibration = Machine.load(machine)
    for key, record in records.items():
        A = csr_array(load_npz(arrays[key]))
        widest = max(experiment.values("n"), default=1)  # whose analysis includes that of any other
        record["profile"] = analyser(A, calibration)(widest, "float64").matrix_record()
    points = _points(experiment, records, calibration.topology.cores)
    described = [_describe(point, records) for point in points]
    head = {"platform": machine.parent.name, "experiment": experiment.name}
    result_files.write(output, head | {"matrices": records, "points": described})


def write_samples(
    experiment: Experiment,
    record_files: Iterable[str],
    build_files: Iterable[str],
    threads: int,
    output: Path,
    log: Path,
    retake_budget: float = 0,
    fingerprint: Fingerprint | None = None,
    machine_files: Sequence[str] = (),
) -> None:
    platform = output.parents[1]
    with _archived(platform, output, fingerprint) as content:
        topology, builds = node.register(platform, threads), _build_folders(build_files)
        hashes = {name: result_files.read(at / RECORD)["hash"] for name, at in builds.items()}
        records, arrays = _read_matrices(record_files)
        sizes = {key: size_of(record) for key, record in records.items()}
        estimates.peak_bytes(experiment, sizes, topology.cores, memory_limit())  # or it raises

        digests = fingerprint.points if fingerprint else None
        planned = _points(experiment, records, topology.cores)
        wanted = {point: digests.of(point) if digests else repr(point) for point in planned}
        earlier = earlier_samples.load(output, wanted.values())
        kept = {point.get(KEY) for point in earlier["points"]}
        new = [point for point in planned if wanted[point] not in kept]
        if len(new) < len(planned):
            logs.write(log, f"{experiment.name}: {len(new)} of its {len(planned)} points are new")

        job = sweep.Sweep(
            points=new,
            matrix_files=arrays,
            sizes=sizes,
            build_folders=builds,
            topology=topology,
            rounds=experiment.rounds,
            min_seconds=experiment.least_seconds,
            batch_bytes=estimates.batch_bytes(experiment, memory_limit()),
            dense_seed=experiment.dense_seed,
            repeatability=experiment.repeatability,
            tail_seconds=experiment.tail_seconds,
            retake_budget=retake_budget,
            usual_control=_usual_control(platform, hashes.get(PACKAGE)),
            machine=Machine.load(machine_files[0]) if machine_files else None,
            counters=experiment.counters,
            note=partial(logs.write, log, echo=False),
        )
        outcome = _run(job, logs.Progress(log, f"{experiment.name} on {platform.name}"))
        quality = outcome.tally.quality()
        if quality["disturbed"]:
            logs.write(log, f"{experiment.name} was DISTURBED: {quality['reason']}")
        notices = list(_notices(experiment, records, topology.cores, outcome.absent))
        for notice in notices:
            logs.write(log, "{}: {kind}: {subject}: {reason}".format(experiment.name, **notice))

        records[sweep.CONTROL] = _control_record()
        provenance = outcome.provenance | {"peers": outcome.peers, "builds": hashes}
        provenance |= {"quality": quality, "counters": experiment.counters}
        provenance["control"] = digests and digests.control
        timed = [
            _describe(point, records)
            | metrics
            | {"started": provenance["started"]}
            | {KEY: wanted.get(_as_planned(point))}
            for point, metrics in outcome.measured.items()
        ]
        content |= {"platform": platform.name, "experiment": experiment.name, "matrices": records}
        content |= earlier_samples.merge(earlier, provenance, timed, [*wanted.values()])
        content["notices"] = notices
    earlier_samples.discard(output)


def _run(job: sweep.Sweep, progress: logs.Progress) -> sweep.Outcome:
    try:
        return sweep.run_pinned(job, progress)
    except pinned.EndedEarly as error:
        last = progress.log.read_text().strip().rpartition("\n")[2]
        raise RuntimeError(f"{error}. Its last step: {last or 'none'}") from None


def _as_planned(point: Point) -> Point:
    """A peer's point is timed once for each way of calling it."""
    return replace(point, knobs=()) if point.build == PEER else point


def _usual_control(platform: Path, package: str | None) -> float | None:
    """Returns the control's median time in the platform's quiet sweeps with this library build."""
    medians = []
    for file in result_files.find(platform, "samples").values():
        with contextlib.suppress(OSError, ValueError, KeyError):  # being remade, or too old
            samples = result_files.read(file)
            origin = samples["provenance"]
            if origin["builds"][PACKAGE] == package and not origin["quality"]["disturbed"]:
                medians += [median(p["seconds"]) for p in samples["points"] if p["control"]]
    return median(medians) if medians else None


@contextlib.contextmanager
def _archived(
    platform: Path, output: Path, fingerprint: Fingerprint | None
) -> Iterator[dict[str, Any]]:
    """Yields a result to fill in, and then writes it to the archive and to `output`, in turn."""
    content: dict[str, Any] = {}
    try:
        with fingerprint.guarding() if fingerprint else contextlib.nullcontext():
            yield content
    except SourcesEdited as error:
        if not content:
            raise
        copy = result_files.archive(platform, platform / "edited" / output.name, content)
        raise SourcesEdited(f"{error} What it measured is in {copy}.") from None
    content["provenance"][KEY] = fingerprint and fingerprint.digests
    result_files.archive(platform, output, content)
    result_files.write(output, content)


def _build_folders(files: Iterable[str]) -> dict[str, Path]:
    return {Path(file).parent.name: Path(file).parent for file in files}


def _read_matrices(record_files: Iterable[str]) -> tuple[Records, dict[str, Path]]:
    records, arrays = {}, {}
    for file in record_files:
        record = result_files.read(file)
        records[record["key"]] = {k: v for k, v in record.items() if k not in ("format", KEY)}
        arrays[record["key"]] = Path(file).with_suffix(".npz")
    return records, arrays


def _points(experiment: Experiment, records: Records, cores: int) -> list[Point]:
    return [point for point in experiment.points(cores) if records[point.case.matrix]["nnz"]]


def _describe(point: Point, records: Records) -> dict[str, Any]:
    record = records[point.case.matrix]
    return point.case._asdict() | {
        "matrix": record["name"],
        "seed": record["seed"],
        "kernel": point.kernel,
        "build": point.build,
        "knobs": dict(point.knobs),
        "control": point.case.matrix == sweep.CONTROL,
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
