"""What llvm-mca's A64FX makes of the inner loops of `tuned`.

No loop is marked or guessed. Real products run on an emulated A64FX while qemu logs each block of
code that it enters, and the inner loop is the cycle of blocks that does the most FMAs.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from execution_log import executed
from rebuilding import run

PRODUCTS = """
import numpy, spmm_cy
from spmm_cy.generators import generate

small = generate("uniform", rows=512, per_row=64, seed=0)
large = type(small)((small.data, small.indices * 1024, small.indptr), shape=(512, 512 * 1024))
for n in (16, 64):
    for size, A in {"X in cache": small, "X in memory": large}.items():
        X, P = numpy.zeros((A.shape[1], n), numpy.float32), spmm_cy.plan(A, n=n)
        traced([f"plan, {size}", n], lambda: P.matmul(X, threads=1))
        traced([f"one-shot, {size}", n], lambda: spmm_cy.spmm(A, X, threads=1))
"""

LANES = 16
FMA = re.compile(r"fm(la|ad)\s+z")
ITERATIONS = 200


@dataclass(frozen=True)
class Loop:
    label: str
    n: int
    code: list[str]
    entries: float  # an iteration
    cycles: float  # an entry

    def __str__(self):
        prefetches = sum(line.startswith("prf") for line in self.code)
        return (
            f"n = {self.n}, {self.label:22} {self.cycles:5.2f} cycles an entry "
            f"({self.entries:g} entries in {len(self.code)} instructions, {prefetches} prefetches)"
        )


def analyse(python, package, folder):
    libraries = [*package.glob("spmm_cy/core/*.so"), *package.glob("spmm_cy/formats/*/*.so")]
    loops = []
    for (label, n), blocks in executed(python, libraries, PRODUCTS, folder):
        code = _inner_loop(blocks)
        entries = sum(bool(FMA.match(line)) for line in code) * LANES / n
        loops.append(Loop(label, n, code, entries, _cycles(code, folder) / entries))
    return loops


def _inner_loop(blocks):
    work = Counter()
    for (at, code), times in Counter(blocks).items():
        work[at] += times * sum(bool(FMA.match(line)) for line in code)
    ((hottest, _),) = work.most_common(1)
    visits = [place for place, (at, _) in enumerate(blocks) if at == hottest]
    ((cycle, _),) = Counter(tuple(blocks[a:b]) for a, b in pairwise(visits)).most_common(1)
    return [line for _, code in cycle for line in code]


def _cycles(code, folder):
    (folder / "loop.s").write_text("\n".join(["loop:", *code, ""]))
    target = ("-mtriple=aarch64", "-mcpu=a64fx", f"-iterations={ITERATIONS}")
    report = run("llvm-mca-19", *target, folder / "loop.s")
    return int(re.search(r"Total Cycles:\s+(\d+)", report)[1]) / ITERATIONS
