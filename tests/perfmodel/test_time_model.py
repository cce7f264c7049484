"""The time model's counts and its fit. Its accuracy is a benchmark: the study `models`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from spmm_cy.analysis.problem import AccessPattern
from spmm_cy.generators import generate
from spmm_cy.hardware.machine import Machine
from spmm_cy.hardware.topology import Cache, Topology, detect
from spmm_cy.kernels.registry import PAPER_KERNELS
from spmm_cy.perfmodel import fitting
from spmm_cy.perfmodel.calibration.ceilings import measure_ceilings
from spmm_cy.perfmodel.calibration.kernel_costs import add_kernel_costs
from spmm_cy.perfmodel.calibration.probe_matrices import probe_matrices
from spmm_cy.perfmodel.features import ARITHMETIC, TERMS, block_of, features
from spmm_cy.perfmodel.profile import Profile
from spmm_cy.perfmodel.time_model import forecast
from spmm_cy.timing.monitor import Monitor

KIB = 1024
CACHES = Cache(1, 8 * KIB, 1), Cache(2, 64 * KIB, 1), Cache(3, 1024 * KIB, 2)
SMALL = Topology("small", "x86_64", 2, 64, 4096, CACHES, ((0, 1),), 1 << 34)


def counts(A, n, threads=1):
    profile = Profile.of(A)
    access = AccessPattern(n, n, 4, threads, profile.busiest_share(threads), 1 / threads)
    return dict(zip(TERMS, features(profile, access, SMALL), strict=True))


def machine_with(**ns):
    """On which `reference` costs these nanoseconds, and nothing else."""
    costs = [{"n": 16, "threads": 1, "ns": dict.fromkeys(TERMS, 0.0) | ns}]
    settings = [{"kernel": "reference", "build": "native", "knobs": {}, "costs": costs}]
    return Machine("made up", SMALL, "avx2", {}, (), {"log_spread": 0.1, "settings": settings})


@pytest.fixture(scope="module")
def calibrated():
    return add_kernel_costs(measure_ceilings("tiny", detect(), Monitor(budget=0)), {}, "tiny")


def test_scattered_columns_miss_the_caches_that_a_band_hits():
    scattered = generate("uniform", rows=65536, per_row=16, seed=0)  # X is 4 MiB at n = 16
    band = generate("banded", rows=65536, per_row=16, seed=0, half_width=64)
    assert counts(scattered, 16)["gather_past_last"] / scattered.nnz == pytest.approx(
        0.75, abs=0.05
    )
    assert counts(band, 16)["gather_past_own"] / band.nnz < 0.01
    assert counts(band, 16)["byte_past_last"] == pytest.approx(65536 * (132 + 64 + 128), rel=0.05)
    # Sixteen columns share a line, so at n = 1 the same matrix finds X in the last cache.
    assert counts(scattered, 1)["gather_past_last"] / scattered.nnz < 0.01


def test_times_add_over_strata_and_the_busiest_thread_decides():
    lengths = np.r_[[200] * 96, [2] * 96]
    indptr = np.r_[0, np.cumsum(lengths)]
    A = sparse.csr_array((np.ones(indptr[-1]), np.arange(indptr[-1]) % 200, indptr))
    profile, machine = Profile.of(A), machine_with(entry_1_7=5.0, entry_128_up=1.0)
    one, two = (forecast(profile, machine, n=16, threads=t, kernel="reference") for t in (1, 2))
    assert one.seconds == pytest.approx(96 * (2 * 5 + 200) * 1e-9)
    assert (one.bottleneck, two.bottleneck) == ("arithmetic", "imbalance")
    assert two.seconds == pytest.approx(one.seconds * 200 / 202)
    even = forecast(profile, machine, n=16, threads=2, kernel="v1", knobs={"split": "entries"})
    assert even.seconds == pytest.approx(one.seconds / 2)


@pytest.mark.parametrize(
    ("term", "cause"),
    [("row", "row overhead"), ("gather_past_last", "latency"), ("byte_past_last", "memory")],
)
def test_the_dearest_term_is_the_bottleneck(term, cause):
    profile = Profile.of(generate("uniform", rows=65536, per_row=4, seed=0))
    machine = machine_with(**{term: 10.0, "entry_1_7": 0.01})
    assert forecast(profile, machine, n=16, threads=1, kernel="reference").bottleneck == cause


def test_the_probes_are_enough_to_recover_the_time_of_another_matrix():
    truth = fitting.first_guess(64) * np.exp(np.random.default_rng(0).normal(0, 0.7, len(TERMS)))
    access = AccessPattern(16, 16, 4, 1, 1.0, 1.0)
    probes = [
        Profile.of(s.make(), [block_of(64, SMALL)]) for s in probe_matrices(SMALL, 16, 1, np.inf)
    ]
    table = np.array([features(probe, access, SMALL) for probe in probes])
    costs = fitting.fit(table, table @ truth, fitting.first_guess(64), trust=0.01)
    unseen = features(
        Profile.of(generate("power_law", rows=9000, per_row=20, seed=0)), access, SMALL
    )
    assert unseen @ costs == pytest.approx(unseen @ truth, rel=0.05)
    assert unseen @ fitting.first_guess(64) != pytest.approx(unseen @ truth, rel=0.05)


@pytest.mark.parametrize("kernel", ["tuned", *PAPER_KERNELS])
@pytest.mark.parametrize("shape", [(0, 0), (5, 0), (40, 30), None])
def test_every_kernel_and_width_has_a_forecast(calibrated, kernel, shape):
    A = (
        generate("power_law", rows=3000, per_row=9, seed=0)
        if shape is None
        else sparse.csr_array(shape)
    )
    profile = Profile.of(A)
    for n, threads in [(1, 1), (3, 2), (100, 48), (1000, 2)]:
        p = forecast(profile, calibrated, n=n, threads=threads, kernel=kernel)
        assert 0 < p.low < p.seconds < p.high < np.inf


def test_a_profile_and_a_machine_survive_their_files(calibrated, tmp_path):
    profile = Profile.of(generate("clustered", rows=5000, per_row=8, seed=0))
    calibrated.save(tmp_path / "machine.json")
    copy = Profile.from_dict(json.loads(json.dumps(profile.to_dict())))
    expected = forecast(profile, calibrated, n=8, threads=2)
    assert forecast(copy, Machine.load(tmp_path / "machine.json"), n=8, threads=2) == expected
    with pytest.raises(ValueError, match="no kernel costs"):
        forecast(profile, replace(calibrated, kernels={}), n=8, threads=2)


@pytest.mark.parametrize("generator", ["clustered", "uniform"])
def test_a_profile_keeps_its_analyses_and_an_older_one_still_opens(generator):
    profile = Profile.of(generate(generator, rows=50_000, per_row=8, seed=0))
    saved = json.loads(json.dumps(profile.to_dict()))
    assert profile.analyses and Profile.from_dict(saved) == profile

    found, reordered = saved.pop("analyses"), saved.pop("reordered")
    assert Profile.from_dict(saved) == replace(profile, analyses={}, reordered=None)
    saved["sorted"] = reordered and reordered | {"plan_reuse": found["reordered_reuse"]}
    assert Profile.from_dict(saved | {"line_reuse": found["line_reuse"]}).analyses == found


def test_row_bands_trade_gathers_for_arithmetic():
    profile = Profile.of(generate("uniform", rows=100_000, per_row=16, seed=0))
    access = AccessPattern(1, 1, 4, 1, 1, 1)
    terms = [TERMS.index("gather_past_first"), TERMS.index("entry_8_31")]
    gathered, banded = (
        features(profile, replace(access, band=b), SMALL)[terms] for b in (None, 4096)
    )
    assert banded[0] < gathered[0] / 10 and banded[1] > gathered[1]


def test_sorted_rows_gather_less_from_afar():
    profile = Profile.of(generate("clustered", rows=50_000, per_row=16, seed=0))
    access, far = AccessPattern(64, 64, 4, 1, 1, 1), TERMS.index("gather_past_last")
    shuffled, in_order = (
        features(profile, replace(access, reordered=s), SMALL) for s in (False, True)
    )
    assert in_order[far] < shuffled[far] / 2


def test_a_stratum_that_no_probe_has_follows_the_others():
    prior, probed = fitting.first_guess(64), [TERMS.index(term) for term in ARITHMETIC[:2]]
    table = 1e6 * np.eye(len(TERMS))[probed]
    costs = fitting.fit(table, table @ prior / 8, prior, trust=0.1)
    assert (costs / prior)[np.isin(TERMS, ARITHMETIC)] == pytest.approx(1 / 8, rel=0.15)
    assert (costs / prior)[~np.isin(TERMS, ARITHMETIC)] == pytest.approx(1)
