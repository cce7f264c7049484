"""The instructions that some libraries execute, by qemu's log of each block that it enters."""

import json
import re
from functools import cache
from itertools import pairwise

from rebuilding import run

# The libraries are loaded first, so that they land at the same addresses with and without the log.
LOAD = """
import ctypes, json, os, sys
log, *libraries = sys.argv[1:]

def load(library):
    ctypes.CDLL(library)
    maps = [line.split()[0].split("-") for line in open("/proc/self/maps") if library in line]
    return int(maps[0][0], 16), int(maps[-1][1], 16)

def traced(label, product):
    begin = os.path.getsize(log)
    product()
    print(json.dumps([label, begin, os.path.getsize(log)]))

print(json.dumps([load(library) for library in libraries]))
"""

BRANCH = re.compile(r"(b|bl|br|blr|b\.\w+|cbn?z|tbn?z|ret)\b")


def executed(python, libraries, script, folder, isa="sve"):
    """For each `traced(label, product)` of the script: the label, and the blocks that it ran.

    A block is its address and its instructions.
    """
    log = folder / "blocks.log"
    places = json.loads(run(python, "-c", LOAD, log, *libraries))
    logging = {"QEMU_LOG": "exec,nochain", "QEMU_LOG_FILENAME": log, "SPMM_CY_ISA": isa}
    logging["QEMU_DFILTER"] = ",".join(f"{start:#x}..{end:#x}" for start, end in places)
    printed = run(python, "-c", LOAD + script, log, *libraries, **logging)
    again, *products = map(json.loads, printed.splitlines())
    assert again == places

    program = {}
    for library, (start, _) in zip(libraries, places, strict=True):
        program |= _disassemble(library, start)

    @cache
    def block(first, following):
        code, at = [program[first]], first
        while not BRANCH.match(code[-1]) and (at := at + 4) != following:
            code.append(program[at])
        return first, tuple(code)

    text = log.read_bytes()
    for label, begin, end in products:
        addresses = [int(at, 16) for at in re.findall(rb"\[\w+/(\w+)/", text[begin:end])]
        yield label, [block(*step) for step in pairwise(addresses)]


def _disassemble(library, start):
    """Each instruction by its address, with any address in it replaced by a label."""
    listing = run("llvm-objdump-19", "-d", "--no-show-raw-insn", "--mattr=+sve", library)
    lines = re.findall(r"^ +([0-9a-f]+):\s+(.+)", listing, re.MULTILINE)
    return {
        start + int(at, 16): re.sub(r"0x\w+ <.*", "loop", text.partition("//")[0]).strip()
        for at, text in lines
    }
