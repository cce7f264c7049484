"""NUMA domains, in a process that is told that each of two CPUs is a domain."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest
from rebuilding import ROOT, run

from spmm_cy.core import _core

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")

PRELUDE = """
import os, pathlib, numpy as np, spmm_cy
from spmm_cy.core import _core
from spmm_cy.formats import FORMATS
from spmm_cy.generators import generate
cpus = sorted(os.sched_getaffinity(0))[:2]
os.sched_setaffinity(0, cpus)
_core.set_domains([[cpu] for cpu in cpus], 2 << 20, True)
A = generate("banded", rows=100_000, per_row=16, seed=0)
def stored(format):
    source = _core.CsrStorage(A.indptr, A.indices, A.data, A.shape[1])
    source.cpus = source.domains = 2
    return format.build(source)
def others():
    return [int(task) for task in os.listdir("/proc/self/task") if int(task) != os.getpid()]
def faults():
    stats = [pathlib.Path(f"/proc/self/task/{task}/stat").read_text() for task in others()]
    return sum(int(stat.rpartition(")")[2].split()[7]) for stat in stats)
def bytes_touched_by_the_other_domain(call):
    before, kept = faults(), call()
    return (faults() - before) * os.sysconf("SC_PAGESIZE")
"""


def holds(code):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("OMP_")}
    variables = inherited | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "2"}
    command = [sys.executable, "-c", PRELUDE + dedent(code)]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


def test_each_domain_first_touches_its_half_of_every_format():
    holds("""
    for format in FORMATS:
        touched = bytes_touched_by_the_other_domain(lambda: stored(format))
        assert touched > 0.45 * 6 * A.nnz, (format.name, touched)
    assert [os.sched_getaffinity(task) for task in others()] == [{cpus[1]}]
    assert os.sched_getaffinity(0) == set(cpus)
    """)


def test_threads_are_freed_again_for_a_loop_that_takes_few_of_the_cpus(need, tmp_path):
    """On a made-up machine of 48 CPUs, since a program can be told of any."""
    need("gcc")
    folder, program = ROOT / "src/spmm_cy/core/threads", tmp_path / "places"
    flags = "-fopenmp", f"-I{folder}", "-Wl,--wrap=sched_getaffinity,--wrap=sched_setaffinity"
    run("gcc", *flags, ROOT / "tests/support/places_check.c", "-o", program)
    assert run(program, OMP_PROC_BIND="false") == "placed as expected\n"


def test_a_new_result_is_untouched_even_if_malloc_recycles_it():
    holds("""
    def resident():
        return int(pathlib.Path("/proc/self/statm").read_text().split()[1])
    for _ in range(3):  # malloc then keeps a block of this size
        np.ones(3 << 20, np.float32)
    Y = _core.new_result(1 << 17, (1, 16), np.dtype(np.float32))
    before = resident()
    Y.fill(1)
    assert (resident() - before) * os.sysconf("SC_PAGESIZE") > 0.9 * Y.nbytes
    """)


def test_every_format_and_packing_gives_the_same_bits_on_any_number_of_threads():
    holds("""
    A = generate("banded", rows=25_000, per_row=16, seed=0)
    for format in FORMATS:
        storage = stored(format)
        n = min(storage.max_width, 40)
        X = np.random.default_rng(0).random((A.shape[1], n), np.float32)
        results = []
        for packing in _core.Packing:
            for threads in (1, 2, 3, 7):
                results.append(np.full((A.shape[0], n), np.nan, np.float32))
                schedule = _core.Schedule(format, min(n, 16), packing)
                assert storage.multiply(X, results[-1], 1.0, 0.0, threads, schedule)
        assert np.allclose(results[0], A @ X, atol=1e-3)
        assert all(np.array_equal(Y, results[0]) for Y in results)
    """)


@pytest.mark.parametrize("domains", [(12,) * 4, (24, 24), (1, 2, 64)])
def test_a_thread_helps_its_own_domain_first_and_only_the_caller_visits_all(domains):
    domain_of = [domain for domain, threads in enumerate(domains) for _ in range(threads)]
    assert sorted(_core.victims(domains, 0)) == list(range(sum(domains)))
    for me in range(1, sum(domains)):
        order = _core.victims(domains, me)
        far = [domain_of[victim] != domain_of[me] for victim in order]
        assert order[0] == me and far == sorted(far) and any(far) and len(order) <= 16
