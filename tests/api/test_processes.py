"""The library among forks, thread limits and other OpenMP users. Each case has its own process."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from spmm_cy.hardware.quotas import cpu_quota, usable_cores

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


# GCC's OpenMP, loaded as PyTorch loads it, stands in for PyTorch.
TORCH = """
import ctypes, os, sys, types
runtime = ctypes.CDLL(os.environ.get("RUNTIME", "libgomp.so.1"), ctypes.RTLD_GLOBAL)
sys.modules |= {name: types.ModuleType(name) for name in ("torch", "torch._C")}
def operator():
    runtime.GOMP_parallel(ctypes.CDLL(None).getpid, None, 0, 0)
"""


def test_a_child_multiplies_when_only_pytorch_ran_before_the_fork():
    code = """
        import signal
        for _ in range(2):
            operator()
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(0 if right(2) else 1)
            assert os.waitpid(child, 0)[1] == 0
    """
    holds(code, before=TORCH, OMP_NUM_THREADS="2")


@pytest.mark.parametrize("first", [True, False])
def test_between_the_parallel_regions_of_pytorch(first):
    """A child then starts its own threads."""
    torch = TORCH + "operator()\n"
    code = dedent("""
        import signal, time
        P, expected, end = spmm_cy.plan(big, 2), big @ X, time.time() + 0.3
        while time.time() < end:
            operator()
            assert np.array_equal(P @ X, expected)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(0 if right(2) else 1)
        assert os.waitpid(child, 0)[1] == 0 and right(2)
    """)
    holds(code if first else torch + code, before=torch if first else "", OMP_NUM_THREADS="2")


@pytest.mark.parametrize("first", [True, False])
def test_pytorch_with_a_runtime_that_is_not_ours(first, tmp_path):
    """As with a wheel. The team, the thread count and the care before a fork go to PyTorch's."""
    ctypes.CDLL("libgomp.so.1")
    loaded = re.search(r"/.*/libgomp\.so.*", Path("/proc/self/maps").read_text())[0]
    code = dedent("""
        import signal
        runtime.omp_set_num_threads(3)
        operator()
        if (child := os.fork()) == 0:
            signal.alarm(60)
            operator()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        assert spmm_cy.info()["threads"] == 3 and right()
        threads = set(os.listdir("/proc/self/task"))
        operator()  # finds the team that our product started
        assert set(os.listdir("/proc/self/task")) <= threads
    """)
    variables = {"RUNTIME": shutil.copy(loaded, tmp_path), "OMP_NUM_THREADS": "2"}
    holds(code if first else TORCH + code, before=TORCH if first else "", **variables)


NO_MORE_THREADS = {
    "processes": "os.getuid() or os.setuid(65534); setrlimit(RLIMIT_NPROC, (1, 1))",
    "memory": "setrlimit(RLIMIT_AS, (mapped() + (500 << 10),) * 2)",
}


@pytest.mark.parametrize("limit", NO_MORE_THREADS)
@pytest.mark.parametrize("before", ["", TORCH], ids=["alone", "pytorch"])
def test_a_product_when_no_thread_can_start(limit, before):
    code = f"""
        import threadpoolctl
        from resource import *
        def mapped():
            return int(open("/proc/self/statm").read().split()[0]) * getpagesize()
        with threadpoolctl.threadpool_limits(1):
            P, expected, outs = spmm_cy.plan(big, 2), big @ X, [0 * X, 0 * X, 0 * X]
            P @ X
        {NO_MORE_THREADS[limit]}
        P.matmul(X, out=outs[0], threads=8), spmm_cy.spmm(big, X, out=outs[1], threads=8)
        P.matmul(X, out=outs[2], threads=2)  # few enough to look for PyTorch's team
        assert alive() == 1
        assert all(memoryview(out) == memoryview(expected) for out in outs)
    """
    holds(code, before=before)


def test_reading_a_file_when_no_thread_can_start():
    holds(f"""
        import scipy.io, tempfile
        from resource import *
        with tempfile.NamedTemporaryFile(suffix=".mtx") as file:
            A = sparse.csr_array(sparse.random(2000, 2000, 0.15, rng=0))
            scipy.io.mmwrite(file.name, A)
            os.getuid() or os.chown(file.name, 65534, -1)
            spmm_cy.read_matrix(file.name)
            {NO_MORE_THREADS["processes"]}
            assert (spmm_cy.read_matrix(file.name) != A).nnz == 0
    """)


def test_every_thread_follows_the_callers_floating_point_mode():
    holds("""
        import ctypes, platform
        A, tiny = big.astype("f"), np.full(X.shape, 1e-39, "f")
        P, libm, mode = spmm_cy.plan(A), ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 2)()
        assert P.matmul(tiny, threads=3).any()
        word, flush_to_zero = (0, 1 << 24) if platform.machine() == "aarch64" else (1, 0x8040)
        for flushing in (True, False):
            libm.fegetmode(mode)
            mode[word] ^= flush_to_zero
            libm.fesetmode(mode)
            for _ in range(20):
                for Y in P.matmul(tiny, threads=3), spmm_cy.spmm(A.T, tiny, threads=3):
                    assert np.count_nonzero(Y.view("i4")[2::3]) == (0 if flushing else 200_000)
    """)


def test_pinning_leaves_the_caller_and_its_children_free():
    holds(
        f"""
        import subprocess
        assert os.sched_getaffinity(0) == {os.sched_getaffinity(0)}
        assert int(subprocess.check_output("nproc")) == {len(os.sched_getaffinity(0))}
        assert right(2) and os.sched_getaffinity(0) == {os.sched_getaffinity(0)}
        worker = max(map(int, os.listdir("/proc/self/task")))
        assert len(os.sched_getaffinity(worker)) == 1
        """,
        OMP_PROC_BIND="close",
        OMP_PLACES="threads",
    )


@pytest.mark.parametrize("multiply", ["P.matmul", "partial(spmm_cy.spmm, A)"])
def test_ctrl_c_ends_a_product_before_all_of_it_is_done(multiply):
    holds(f"""
        from functools import partial
        import signal
        rows, length = 4000, 2000
        indptr = np.arange(rows + 1, dtype="i4") * length
        A = sparse.csr_array((np.ones(indptr[-1], "f"), np.zeros(indptr[-1], "i4"), indptr))
        wide, out = np.ones((1, 16384), "f"), np.zeros((rows, 16384), "f")
        P = spmm_cy.plan(A, 16384)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            {multiply}(wide, out=out, threads=2)
        except KeyboardInterrupt:
            assert not out.all() and right(2)
        else:
            assert False
    """)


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


def test_a_cpu_quota_limits_the_default_team():
    holds("""
        import importlib
        from spmm_cy.hardware import quotas
        from spmm_cy.core import runtime
        quotas.cpu_quota = lambda: 1
        importlib.reload(runtime)
        assert spmm_cy.info()["threads"] == 1 and right() and alive() == 1
    """)


def test_a_fork_while_another_thread_prepares_the_plan():
    holds("""
        import signal, threading
        P, holding = spmm_cy.plan(small), threading.Event()
        def prepare():
            with P._state.cache._lock:
                holding.set()
                threading.Event().wait()
        threading.Thread(target=prepare, daemon=True).start()
        holding.wait()
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(0 if np.array_equal(P.T @ X[:3], small.T @ X[:3]) else 1)
        assert os.waitpid(child, 0)[1] == 0
    """)
