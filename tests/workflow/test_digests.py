"""Which sources count for which result."""

import sys
from pathlib import Path

import pytest
from checkout import Checkout
from scipy.sparse import save_npz

from spmm_cy.analysis.problem import Problem
from spmm_cy.generators import generate
from spmm_cy.hardware.topology import detect
from spmm_cy.kernels.baselines import PACKAGE
from spmm_cy.perfmodel.calibration import ceilings
from spmm_cy.perfmodel.calibration.kernel_costs import add_kernel_costs
from spmm_study import result_files
from spmm_study.bench import sweep
from spmm_study.bench.points import PEER, Case, Point
from spmm_study.config import digests
from spmm_study.config.fingerprints import Fingerprint, SourcesEdited


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Checkout.create(tmp_path)


def modules_run_by(call):
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        call()
    finally:
        sys.setprofile(None)
    ours = (file for file in map(Path, files) if file.is_relative_to(digests.IMPORTED))
    names = {str(file.relative_to(digests.IMPORTED)) for file in ours}
    return names - {"spmm_cy/kernels/registry.py"}


@pytest.mark.parametrize(
    ("kernel", "build"), [("v1", PACKAGE), ("tuned", PACKAGE), ("scipy", PEER)]
)
def test_a_sweep_runs_no_module_that_its_digest_leaves_out(tmp_path, kernel, build):
    A = generate("power_law", rows=300, per_row=8, seed=1)
    save_npz(tmp_path / "A.npz", A)
    points = [Point(Case("A", "float32", n, 1, "serial", "close"), kernel, build) for n in (1, 64)]
    files, sizes = {"A": tmp_path / "A.npz"}, {"A": Problem(*A.shape, A.nnz)}
    job = sweep.Sweep(points, files, sizes, {}, detect(), 1, 0, 1e9, 1, repeatability=False)
    run = modules_run_by(lambda: sweep.run(job, lambda *_: None))
    assert "spmm_cy/timing/timer.py" in run
    assert [name for name in run if name not in digests.sweep_sources([kernel])] == []


def test_nor_does_a_calibration():
    run = modules_run_by(lambda: add_kernel_costs(ceilings.calibrate(effort="tiny"), {}, "tiny"))
    assert "spmm_cy/perfmodel/fitting.py" in run
    assert [name for name in run if name not in digests.CALIBRATION] == []


@pytest.mark.parametrize(
    "file", ["spmm_cy/api/new.py", "spmm_study/bench/sweep.py", "../meson.build"]
)
def test_an_edited_or_a_new_file_changes_the_digest(here, file):
    sources = digests.sweep_sources(["tuned"])
    before = sources.digest_now()
    here.append(f"src/{file}", "# changed\n")
    assert sources.digest_now() != before


def test_samples_of_the_first_release_open_and_are_stale(tmp_path):
    result_files.write(tmp_path / "old.json", {"provenance": {"recipe": "0123456789abcdef"}})
    fingerprint = Fingerprint({"grid": "a", "code": "b"}, digests.BUILD, keys=("provenance",))
    assert fingerprint.changes(tmp_path / "old.json") == ["grid", "code"]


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
