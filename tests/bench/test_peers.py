import json
import os
import re
import resource
import sys
from pathlib import Path

import numpy as np
import pytest
from rebuilding import ROOT, clang_build, run
from scipy.sparse import csr_array

import spmm_cy
from spmm_cy.generators import generate
from spmm_cy.hardware.topology import detect
from spmm_study.bench import peers

ON_INTEL = "GenuineIntel" in Path("/proc/cpuinfo").read_text()


def loaded(name):
    try:
        return peers.load(name)
    except peers.PeerAbsent as absence:
        if os.environ.get("CI") == "true" and "x86-64 only" not in str(absence):
            raise
        pytest.skip(str(absence))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n", [1, 3, 32])
@pytest.mark.parametrize("name", peers.PEERS)
def test_every_variant_of_a_peer_multiplies(name, n, dtype):
    peer = loaded(name)
    A = generate("power_law", rows=500, per_row=8, seed=1).astype(dtype)[:390]
    A.resize(400, 500)  # with empty rows
    X = np.random.default_rng(0).random((500, n), dtype)
    for variant in peer.variants(n):
        bound = peer.bind(A, X, np.full((400, n), np.nan, dtype), 2, variant)
        np.testing.assert_allclose(bound.result(bound.run()), A @ X, atol=1e-3, strict=True)
        bound.close()


def test_a_product_takes_back_its_own_thread_count():
    mkl, one = loaded("mkl"), np.ones((1, 1), np.float32)
    first, second = (mkl.bind(csr_array(one), one, one.copy(), t, "plain") for t in (1, 2))
    assert mkl.library.MKL_Get_Max_Threads() == 2
    first.resume()
    assert mkl.library.MKL_Get_Max_Threads() == 1
    first.close(), second.close()


@pytest.mark.parametrize("rows", [1, 2, 50])
def test_aocl_splits_any_rows_among_its_threads(rows):
    aocl, A = loaded("aocl"), csr_array(np.tri(rows, 60, dtype=np.float32))
    X = np.ones((60, 8), np.float32)
    assert "split" in aocl.variants(8)  # or it would have one core against our many
    bound = aocl.bind(A, X, np.empty((rows, 8), np.float32), 4, "split")
    np.testing.assert_array_equal(bound.result(bound.run()), A @ X)
    bound.close()


def test_graphblas_keeps_its_result_in_place():
    A = generate("uniform", rows=40_000, per_row=1, seed=0)
    X = np.ones((40_000, 256), np.float32)  # so large that malloc maps it afresh each time
    bound = loaded("graphblas").bind(A, X, X, 1, "accumulate")
    bound.run()
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    bound.run()
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
    assert faults < X.nbytes / resource.getpagesize() / 100
    np.testing.assert_allclose(bound.result(bound.run()), A @ X, atol=1e-5)
    bound.close()


def mkl_in_a_new_process(**environment):
    """Its note, and the libraries that it loaded."""
    loaded("mkl")
    ask = "print(peers.load('mkl').note, open('/proc/self/maps').read(), sep='\\n')"
    printed = run(sys.executable, "-c", f"from spmm_study.bench import peers; {ask}", **environment)
    return printed.splitlines()[0], printed


@pytest.mark.skipif("avx2" not in spmm_cy.info()["isas"], reason="needs AVX2")
def test_mkl_runs_its_vector_code_on_any_vendors_cpu():
    note, maps = mkl_in_a_new_process()
    (path,) = re.findall(r"libmkl_avx\d+", note)
    assert f"/{path}.so" in maps and "/libmkl_def.so" not in maps
    assert ("with its vendor test overridden" in note) == (not ON_INTEL)


@pytest.mark.skipif(ON_INTEL, reason="MKL needs no help there")
def test_with_no_compiler_mkl_says_that_it_runs_generic_code():
    note, maps = mkl_in_a_new_process(CC="no-such-cc")
    assert "generic code" in note and "could not be overridden" in note
    assert "/libmkl_def.so" in maps


THREADED = [name for name in peers.PEERS if name != "scipy"]


@pytest.mark.parametrize(
    "compiler", ["installed", pytest.param("clang", marks=pytest.mark.emulated)]
)
def test_each_peers_threads_have_a_cpu_of_their_own(need, compiler):
    if detect().cores < 2:
        pytest.skip("needs two cores")
    for name in THREADED:
        loaded(name)
    if compiler == "clang":
        need("clang-19")
    python = clang_build()[1] if compiler == "clang" else sys.executable
    environment = {
        "PYTHONPATH": str(ROOT / "tests"),
        "MKLROOT": os.environ.get("MKLROOT", sys.prefix),
    }
    printed = run(python, "-m", "peer_threads", *THREADED, **environment)
    for name, (first, second) in json.loads(printed.splitlines()[-1]).items():
        assert not set(first) & set(second), name
