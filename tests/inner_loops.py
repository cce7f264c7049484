"""What llvm-mca's A64FX makes of the inner loops of `tuned`.

No loop is marked or guessed. Real products run on an emulated A64FX while qemu logs each block of
code that it enters, and the inner loop is the cycle of blocks that does the most FMAs.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from rebuilding import run

# The library is loaded first, so that it lands at the same address with and without the log.
LOAD = """
import ctypes, json, os, sys
ctypes.CDLL(sys.argv[1])
maps = [line.split()[0].split("-") for line in open("/proc/self/maps") if sys.argv[1] in line]
print(json.dumps([int(maps[0][0], 16), int(maps[-1][1], 16)]))
"""

PRODUCTS = """
import numpy, spmm_cy
from spmm_cy.matrices.generators import generate

def traced(label, n, product):
    begin = os.path.getsize(sys.argv[2])
    product()
    print(json.dumps([label, n, begin, os.path.getsize(sys.argv[2])]))

small = generate("uniform", rows=512, per_row=64, seed=0)
large = type(small)((small.data, small.indices * 1024, small.indptr), shape=(512, 512 * 1024))
for n in (16, 64):
    for size, A in {"X in cache": small, "X in memory": large}.items():
        X, P = numpy.zeros((A.shape[1], n), numpy.float32), spmm_cy.plan(A, n=n)
        traced(f"plan, {size}", n, lambda: P.matmul(X, threads=1))
        traced(f"one-shot, {size}", n, lambda: spmm_cy.spmm(A, X, threads=1))
"""

LANES = 16
FMA = re.compile(r"fm(la|ad)\s+z")
BRANCH = re.compile(r"(b|bl|br|blr|b\.\w+|cbn?z|tbn?z|ret)\b")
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
    (library,) = package.glob("spmm_cy/kernels/_tuned*.so")
    log = folder / "blocks.log"
    start, end = json.loads(run(python, "-c", LOAD, library))
    logging = {"QEMU_LOG": "exec,nochain", "QEMU_DFILTER": f"{start:#x}..{end:#x}"}
    logging |= {"QEMU_LOG_FILENAME": log, "SPMM_CY_ISA": "sve"}
    printed = run(python, "-c", LOAD + PRODUCTS, library, log, **logging)
    place, *products = map(json.loads, printed.splitlines())
    assert place == [start, end]

    program, text = _disassemble(library), log.read_bytes()
    loops = []
    for label, n, begin, stop in products:
        addresses = re.findall(rb"\[\w+/(\w+)/", text[begin:stop])
        code = _inner_loop([int(address, 16) - start for address in addresses], program)
        entries = sum(bool(FMA.match(line)) for line in code) * LANES / n
        loops.append(Loop(label, n, code, entries, _cycles(code, folder) / entries))
    return loops


def _disassemble(library):
    """Each instruction by its address, with any address in it replaced by a label."""
    listing = run("llvm-objdump-19", "-d", "--no-show-raw-insn", "--mattr=+sve", library)
    lines = re.findall(r"^ +([0-9a-f]+):\s+(.+)", listing, re.MULTILINE)
    return {
        int(at, 16): re.sub(r"0x\w+ <.*", "loop", text.partition("//")[0]).strip()
        for at, text in lines
    }


def _inner_loop(trace, program):
    def block(at, following):
        code = [program[at]]
        while not BRANCH.match(code[-1]) and (at := at + 4) != following:
            code.append(program[at])
        return code

    steps = list(pairwise(trace))
    blocks = {step: block(*step) for step in set(steps)}
    work = Counter()
    for step, times in Counter(steps).items():
        work[step[0]] += times * sum(bool(FMA.match(line)) for line in blocks[step])
    ((hottest, _),) = work.most_common(1)
    visits = [place for place, at in enumerate(trace) if at == hottest]
    ((cycle, _),) = Counter(tuple(steps[a:b]) for a, b in pairwise(visits)).most_common(1)
    return [line for step in cycle for line in blocks[step]]


def _cycles(code, folder):
    (folder / "loop.s").write_text("\n".join(["loop:", *code, ""]))
    target = ("-mtriple=aarch64", "-mcpu=a64fx", f"-iterations={ITERATIONS}")
    report = run("llvm-mca-19", *target, folder / "loop.s")
    return int(re.search(r"Total Cycles:\s+(\d+)", report)[1]) / ITERATIONS
