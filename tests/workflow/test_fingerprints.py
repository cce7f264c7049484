"""Which results a change makes stale: the manual's table of what reruns, row by row."""

import contextlib
import os
from pathlib import Path

import pytest
import scipy.sparse
from checkout import Checkout

from spmm_study import StudyError, result_files
from spmm_study.config import digests, fingerprints, reruns, settings
from spmm_study.config.fingerprints import Fingerprint, SourcesEdited
from spmm_study.config.study import Study

# Every shipped experiment times `tuned`.
CHANGES = {
    "study": "smoke",
    "matrices": "mine.npz",
    "experiments": {"tile": {"kernels": ["tiled"]}},
}


def create(root):
    scipy.sparse.save_npz(root / "mine.npz", scipy.sparse.eye_array(5, format="csr"))
    return Checkout.create(root)


def of_checkout():
    digests._first_contents.cache_clear()
    try:
        study = Study(settings.read_yaml(settings.CONFIG) | CHANGES)
        return {Path(path): each.digests for path, each in fingerprints.of_study(study).items()}
    finally:
        digests._first_contents.cache_clear()


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    with contextlib.chdir(create(tmp_path_factory.mktemp("before")).root):
        return of_checkout()


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return create(tmp_path)


def names(paths, folder):
    if folder == "builds":
        return {path.parent.name for path in paths if folder in path.parts}
    return {path.stem for path in paths if path.parent.name == folder}


def stale(before):
    return {path for path, now in of_checkout().items() if now != before[path]}


def timings(paths):
    """The sweeps among these results, and "machine" for the calibration."""
    return names(paths, "samples") | names(paths, "local")


@pytest.mark.parametrize(
    ("files", "retimed"),
    [
        ("spmm_cy/kernels/papers/kblocked.c", {"machine", "kblocked"}),
        ("spmm_study/bench/peers/*.py", {"peers"}),
        ("spmm_study/report/**/*.py spmm_study/models/*.py spmm_cy/prediction/advice.py", set()),
        ("spmm_study/bench/simulation.py", set()),
    ],
)
def test_these_sources_retime_only_some(here, before, files, retimed):
    for pattern in files.split():
        found = list(Path("src").glob(pattern))
        assert found
        for file in found:
            here.append(file, "\n")
    changed = stale(before)
    assert timings(changed) == retimed
    assert not names(changed, "matrices")
    if "kblocked" in retimed:
        assert names(changed, "builds") == names(before, "builds")


@pytest.mark.parametrize(
    ("file", "spared"),
    [
        *(
            (f"spmm_cy/{folder}/new.c", {"tile"})
            for folder in ("api", "core", "formats", "planner", "perfmodel", "calibration")
        ),
        ("spmm_cy/perfmodel/data/aarch64/generic.json", {"tile"}),
        ("spmm_cy/kernels/probes/latency.c", {"tile"}),  # plans are made by the calibration
        ("spmm_cy/core/simd/vector.h", set()),
        ("spmm_cy/core/meson.build", set()),  # has the flags of each instruction set
        ("spmm_cy/core/binding/transpose.pxi", set()),  # sorts the matrices that are read
        ("spmm_cy/kernels/papers/reference.c", set()),
        ("spmm_study/bench/new.py", set()),
        ("../meson.build", set()),
    ],
)
def test_the_library_retimes_the_sweeps_that_use_it_and_any_other_source_all(
    here, before, file, spared
):
    here.append(f"src/{file}", "\n")
    assert timings(before) - timings(stale(before)) == spared


def test_a_grid_retimes_its_own_sweep(here, before):
    here.edit("config/studies/smoke.yaml", "root: { n: [8, 32] }", "root: { n: [8, 24] }")
    assert {path.parts[-2:] for path in stale(before)} == {
        ("samples", "root.json"),
        ("plans", "root.json"),
    }


def test_a_generated_matrix_is_remade_with_its_strata(here, before):
    here.edit("config/studies/smoke.yaml", "power_law: { rows: 4000 }", "power_law: { rows: 900 }")
    changed = stale(before)
    assert len(names(changed, "matrices")) == 5 and timings(changed) == {"strata"}


def test_a_matrix_replaced_by_an_older_file_retimes_its_sweeps(here, before):
    scipy.sparse.save_npz("mine.npz", scipy.sparse.eye_array(9, format="csr"))
    os.utime("mine.npz", (1e9, 1e9))
    changed = stale(before)
    assert (names(changed, "matrices"), timings(changed)) == (
        {"mine"},
        {"width", "planner", "reordering", "formats", "precision", "peers"},
    )


def test_flags_rebuild_their_variant_and_retime_its_sweeps(here, before):
    here.edit("config/builds.yaml", "-O3 -std=c11", "-O2 -std=c11")
    changed = stale(before)
    assert (names(changed, "builds"), timings(changed)) == ({"serial"}, {"machine", "serial"})


@pytest.mark.parametrize("setting", ["cores: 1", "compiler: clang", "modules: [gcc/14]"])
def test_a_platforms_settings_retime_everything(here, before, setting):
    here.edit("config/config.yaml", "local: {}", f"local: {{{setting}}}")
    assert timings(stale(before)) == timings(before)


def point_digests():
    digests._first_contents.cache_clear()
    try:
        study = Study(settings.read_yaml(settings.CONFIG) | {"study": "examples/study/fused.yaml"})
        found = fingerprints.of_study(study)
    finally:
        digests._first_contents.cache_clear()
    points = found["results/fused/local/samples/fusing.json"].points
    used = {
        name: f"results/fused/local/builds/{name}/build.json" for name in study.builds_of("fusing")
    }
    builds = {name: found[file].digests for name, file in used.items()}
    builds["machine"] = found["results/fused/local/machine.json"].digests
    return {point: points.of(point) for point in study.experiments["fusing"].points(2)}, builds


@pytest.mark.parametrize(
    ("file", "old", "new", "retimed", "remade"),
    [
        ("fused.c", "KERNEL", "\nKERNEL", "fused", "native+fused unrolled+fused"),
        ("own.h", "", "\n", "fused", "native+fused unrolled+fused"),
        ("my headers/far.h", "", "\n", "fused", "native+fused unrolled+fused"),
        (
            "fused.yaml",
            "{ entries: [2, 4] }",
            "{ entries: [4, 2, 8] }",
            "",
            "native+fused unrolled+fused",
        ),
        ("pairs.pyx", "cdef", "\ncdef", "pairs", "native+pairs"),
        ("fused.yaml", "-funroll-loops", "-O2", "unrolled", "unrolled+fused"),
        ("fused.yaml", "seed: 1", "seed: 2", "band", ""),
        ("fused.yaml", "x: n", "x: entries", "", ""),
        ("fused.yaml", "rounds: 7", "rounds: 8", "float32", ""),
        ("../../src/spmm_cy/planner/choice.py", "", "\n", "tuned", "machine"),
        ("../../src/spmm_cy/kernels/papers/v1.c", "", "\n", "", "native machine"),
    ],
)
def test_an_edit_retimes_only_the_points_that_use_it(here, file, old, new, retimed, remade):
    (here.root / "examples/study/my headers").mkdir()
    here.append("examples/study/my headers/far.h", "")
    here.append("examples/study/own.h", "#include <far.h>\n")
    here.edit("examples/study/fused.yaml", "builds:", "builds:\n  far: -I 'my headers'")
    here.append("examples/study/fused.c", '#include "own.h"\n')
    points, results = point_digests()
    here.edit(f"examples/study/{file}", old, new)
    new_points, new_results = point_digests()
    assert {point for point in points if points[point] != new_points[point]} == {
        point for point in points if retimed in (point.kernel, point.build, *point.case)
    }
    assert {name for name in results if results[name] != new_results[name]} == {*remade.split()}


def test_samples_of_the_first_release_open_and_are_stale(tmp_path):
    result_files.write(tmp_path / "old.json", {"provenance": {"recipe": "0123456789abcdef"}})
    fingerprint = Fingerprint({"grid": "a", "code": "b"}, digests.BUILD, keys=("provenance",))
    assert fingerprint.changes(tmp_path / "old.json") == ["grid", "code"]


def test_damaged_samples_stop_the_run_and_are_named_with_their_copy(tmp_path):
    samples = tmp_path / "samples/simd.json"
    copy = result_files.archive(tmp_path, samples, {"points": []})
    result_files.archive(tmp_path, samples, {})  # newer, but damaged too
    result_files.write(samples, {})
    with pytest.raises(StudyError, match=f"is damaged. Replace it with its copy, {copy}"):
        reruns.mark_stale({str(samples): Fingerprint({}, digests.BUILD, keys=("points",))})


def test_a_job_does_not_start_from_other_sources_or_inputs_than_the_run_did(here):
    result_files.write(here.root / "build.json", {"recipe": {"flags": "old"}})
    code = {"code": digests.BUILD.digest_now()}
    with Fingerprint(code, digests.BUILD, {"build.json": {"flags": "old"}}).guarding():
        pass
    newer = Fingerprint(code, digests.BUILD, {"build.json": {"flags": "new"}})
    with pytest.raises(SourcesEdited), newer.guarding():
        pytest.fail("it started")
    here.append("src/spmm_cy/kernels/papers/v1.c", "// changed\n")
    with pytest.raises(SourcesEdited), Fingerprint(code, digests.BUILD).guarding():
        pytest.fail("it started")
