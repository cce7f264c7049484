"""The library among forks, thread limits and other OpenMP users. Each case has its own process."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest

from spmm_cy.machine.threads import cpu_quota, usable_cores

PRELUDE = """
import os, numpy as np, spmm_cy
from scipy import sparse
small = sparse.csr_array([[1.0, 0, 2], [0, 0, 0], [0, 3, 4]])
big = sparse.kron(sparse.identity(100_000), small, format="csr")
X = np.arange(600_000.0).reshape(-1, 2)
def right(threads=None):
    results = spmm_cy.spmm(big, X, threads=threads), spmm_cy.plan(big).matmul(X, threads=threads)
    return all(np.array_equal(Y, big @ X) for Y in results)
def alive():
    return len(os.listdir("/proc/self/task"))
"""


def python(code, before="", **variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("OMP_")}
    return subprocess.run(
        [sys.executable, "-c", before + PRELUDE + dedent(code)],
        env=inherited | {"OPENBLAS_NUM_THREADS": "1"} | variables,
        capture_output=True,
        text=True,
        timeout=600,
    )


def holds(code, **options):
    done = python(code, **options)
    assert done.returncode == 0, done.stderr


def test_a_forked_child_multiplies():
    holds("""
        import signal
        assert right(2)
        if (child := os.fork()) == 0:
            signal.alarm(500)
            os._exit(0 if right(2) else 1)
        assert os.waitpid(child, 0)[1] == 0 and right(2)
    """)


def test_threadpoolctl_is_obeyed():
    holds("""
        from threadpoolctl import threadpool_limits
        usual = spmm_cy.info()["threads"]
        with threadpool_limits(1):
            assert spmm_cy.info()["threads"] == 1 and right() and alive() == 1
        assert spmm_cy.info()["threads"] == usual
    """)


@pytest.mark.parametrize("threads", [1, 3])
def test_omp_num_threads_is_obeyed(threads):
    code = f"assert right() and spmm_cy.info()['threads'] == alive() == {threads}"
    holds(code, OMP_NUM_THREADS=str(threads))


def test_all_cores_by_default_and_an_affinity_mask_is_obeyed_and_kept():
    holds(f"""
        mask = os.sched_getaffinity(0)
        assert spmm_cy.info()["threads"] == {usable_cores()}
        assert right() and os.sched_getaffinity(0) == mask
        os.sched_setaffinity(0, [min(mask)])
        assert spmm_cy.info()["threads"] == 1
    """)


def test_a_tiny_product_wakes_no_thread():
    holds("""
        P = spmm_cy.plan(small)
        for _ in range(100):
            spmm_cy.spmm(small, X[:3]), P @ X[:3]
        assert alive() == 1
    """)


@pytest.mark.parametrize("first", [True, False])
def test_beside_another_openmp_runtime(first):
    cluster = "import sklearn.cluster as c; c.KMeans(2).fit([[i] for i in range(999)])\n"
    holds(f"assert right(2)\n{cluster}assert right(2)", before=cluster if first else "")


def test_an_instruction_set_can_be_forced():
    holds("assert spmm_cy.info()['isa'] == 'scalar' and right()", SPMM_CY_ISA="scalar")
    assert "SPMM_CY_ISA is 'vax'" in python("", SPMM_CY_ISA="vax").stderr


def test_importing_needs_numpy_and_scipy_only():
    holds("import sys; assert not {'pandas', 'matplotlib', 'snakemake', 'yaml'} & set(sys.modules)")


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, None),
        (
            "3:cpu,cpuacct:/x",
            {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"},
            1,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_cpu_quota(tmp_path, membership, files, cores):
    for name, text in (files | {"cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quota(tmp_path / "cgroup", tmp_path) == cores


def test_a_fork_while_another_thread_prepares_the_plan():
    holds("""
        import signal, threading
        P, holding = spmm_cy.plan(small), threading.Event()
        def prepare():
            with P._held.snapshot._lock:
                holding.set()
                threading.Event().wait()
        threading.Thread(target=prepare, daemon=True).start()
        holding.wait()
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(0 if np.array_equal(P.T @ X[:3], small.T @ X[:3]) else 1)
        assert os.waitpid(child, 0)[1] == 0
    """)
