"""A user's program, with every name, argument, command and option in the manual of 6e729e1.

It passes on that release, so never edit it to suit a later one. Run it in an empty folder.
"""

import contextlib
import io
import json
import os
import pickle
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
import threadpoolctl
from numpy.testing import assert_allclose
from scipy.sparse.linalg import LinearOperator, cg, svds

import spmm_cy
from spmm_cy.kernels.baselines import Build

rng = np.random.default_rng(0)
A = scipy.sparse.random(600, 600, 0.02, "csr", np.float32, random_state=0)
X = rng.random((600, 64), np.float32)
KNOBS = {
    "reference": {"split": "entries"},
    "prefetch": {"distance": 8, "hint": "l1"},
    "tiled": {"tile": 8},
    "tiled_prefetch": {"tile": 32, "distance": 0, "hint": "l2"},
    "v1": {"unroll": 4, "distance": 4, "split": "rows"},
    "v3": {"unroll": 8, "window": 16},
    "kblocked": {"block": 100},
    "packed": {"tile": 16},
}
PREDICTION = {"seconds", "low", "high", "gflops", "bottleneck"}
BOTTLENECKS = {"memory", "latency", "arithmetic", "row overhead", "imbalance"}


def close(ours, theirs):
    assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)


def refused(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except ValueError:
        return True
    return False


def products():
    Y = spmm_cy.spmm(A, X)
    close(Y, A @ X)
    assert spmm_cy.spmm(A=A, X=X, out=Y, alpha=2.0, beta=1.0, threads=4) is Y
    close(Y, 3 * (A @ X))
    for other in (A.tocsc(), A.tocoo(), A.tolil(), (10 * A).astype(int), 1j * A):
        close(spmm_cy.spmm(other, np.asfortranarray(X)), other @ X)
    close(spmm_cy.spmm(A, X, alpha=1j), 1j * (A @ X))
    assert refused(spmm_cy.spmm, A, X[1:])


def plans():
    for P in (spmm_cy.plan(A), spmm_cy.plan(A, 64), spmm_cy.plan(A=A, n=64, tune=True)):
        assert isinstance(P, spmm_cy.Plan) and isinstance(P, LinearOperator)
        close(P @ X, A @ X)
        close(X.T @ P, X.T @ A)
        close(P.T @ X, A.T @ X)
        Y = np.ones_like(X)
        P.matmul(X=X, out=Y, alpha=2.0, beta=1.0, threads=2)
        close(Y, 2 * (A @ X) + 1)
        assert P.explain() and P.explain(n=4) != P.explain(64)
        assert P.nbytes >= A.data.nbytes
        assert P.team(64) >= P.team(n=64, threads=1) == 1
        P.update_values(values=2 * A.data)
        close(pickle.loads(pickle.dumps(P)) @ X, 2 * (A @ X))
        P.update_values(3 * A)
        close(P @ X, 3 * (A @ X))

    S, b = (A + A.T).astype(float) + 30 * scipy.sparse.identity(600), np.ones(600)
    close(S @ cg(spmm_cy.plan(S), b)[0], b)
    close(*(svds(M, k=1, v0=b)[1] for M in (spmm_cy.plan(S), S)))


def settings():
    about = spmm_cy.info()
    assert {"version", "isa", "isas", "vector_bits", "threads", "cpu", "compiler"} <= about.keys()
    assert about["isa"] in about["isas"]
    with threadpoolctl.threadpool_limits(1):
        assert spmm_cy.info()["threads"] == 1
    ask = "from spmm_cy import info; assert (info()['isa'], info()['threads']) == ('scalar', 1)"
    variables = {"SPMM_CY_ISA": "scalar", "OMP_NUM_THREADS": "1"}
    variables |= {"OMP_PROC_BIND": "close", "OMP_PLACES": "cores"}
    subprocess.run([sys.executable, "-c", ask], env=os.environ | variables, check=True)


def files():
    scipy.io.mmwrite("web.mtx", A)
    B = spmm_cy.read_matrix(path="web.mtx")
    assert isinstance(B, scipy.sparse.csr_array)
    close(B.toarray(), A.toarray())
    Path("broken.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 1\n0 1 1\n")
    assert refused(spmm_cy.read_matrix, "broken.mtx")


def the_papers_kernels():
    for kernel, knobs in KNOBS.items():
        Y = np.full_like(X, np.nan)
        multiply = Build.load().bind(kernel, A, X, Y, threads=2, **knobs)
        assert multiply() == 2
        close(Y, A @ X)


def predictions():
    spmm_cy.calibrate(effort="tiny").save("machine.json")
    machine = spmm_cy.Machine.load("machine.json")
    p = spmm_cy.predict(A, 64, threads=1, machine=machine)
    assert 0 < p.low <= p.seconds <= p.high and p.gflops > 0 and p.bottleneck in BOTTLENECKS
    same = spmm_cy.predict(A=A, n=64, threads=1, machine="machine.json", kernel="tuned")
    assert same.seconds == p.seconds
    assert spmm_cy.predict(A, 64, machine=machine, dtype="float64").seconds > 0
    for kernel in KNOBS:
        assert spmm_cy.predict(A, 64, machine=machine, kernel=kernel, dtype="float32").seconds > 0


def command(line, status=0):
    """What `spmm-cy LINE` prints."""
    (script,) = entry_points(group="console_scripts", name="spmm-cy")
    sys.argv, printed = ["spmm-cy", *line.split()], io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            sys.exit(script.load()())
    except SystemExit as end:
        assert (end.code or 0) == status, line
    return printed.getvalue()


def commands():
    os.environ["XDG_CACHE_HOME"] = str(Path("cache").resolve())
    assert json.loads(command("calibrate --effort tiny --json"))
    assert list(Path("cache/spmm_cy").iterdir())
    for options in ("-o web.mtx --effort full", "--machine web.mtx --effort quick"):
        command(f"calibrate {options}", status=1)  # it replaces no other kind of file
    command("calibrate --no-such-option", status=2)

    isa = spmm_cy.info()["isa"]
    assert isa in command("info")
    assert json.loads(command("info --json --machine machine.json"))["isa"] == isa

    assert "tuned" in command("advise web.mtx --width 64")
    ask = "advise web.mtx --width 64 --json --machine machine.json"
    advice = json.loads(command(f"{ask} --threads 1 --dtype float32"))
    assert {"format", "machine", "matrix", "steps", "widths_at_risk"} <= advice.keys()
    assert (advice["width"], advice["dtype"], advice["expected"]["threads"]) == (64, "float32", 1)
    strata = advice["strata"].values() if isinstance(advice["strata"], dict) else advice["strata"]
    assert all({"rows", "share"} <= stratum.keys() for stratum in strata)
    for field in ("expected", "best", "best_of_papers"):
        assert {"kernel", "build", "knobs", "threads", *PREDICTION} <= advice[field].keys()
    assert json.loads(command(f"{ask} --dtype float64"))["best_of_papers"] is None


for part in (products, plans, settings, files, the_papers_kernels, predictions, commands):
    part()
print("All is as the manual says.")
