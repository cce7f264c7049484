"""A library's floating-point arithmetic, read back from its machine code."""

import re
import struct
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

# Adds, multiplies and FMAs, narrowest first. On x86 the mnemonic tells a scalar from a vector,
# and on Arm the register does.
X86 = r"\bv?(add|sub|mul|fn?m(add|sub)\d*)"
ARM = r"\bf(add|sub|n?mul|n?m(add|sub|l[as]|ad|sb))\s+"
CLASSES = {
    "scalar": re.compile(rf"{X86}s[sd]\s|{ARM}[sd]\d"),
    "sse": re.compile(rf"{X86}p[sd]\s.*%xmm"),
    "avx": re.compile(rf"{X86}p[sd]\s.*%ymm"),
    "avx512": re.compile(rf"{X86}p[sd]\s.*%zmm"),
    "neon": re.compile(rf"{ARM}v\d"),
    "sve": re.compile(rf"{ARM}z\d"),
}
ARITHMETIC = re.compile(f"{X86}[sp][sd]|{ARM}")
FUNCTION = re.compile(r"^\w+ <([^>@]+).*>:\n((?:.+\n)+)", re.MULTILINE)
INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\s+(.+)", re.MULTILINE)

NOPS = {62: b"\x90", 183: b"\x1f\x20\x03\xd5"}  # by ELF's number for x86-64, and for AArch64
PT_LOAD = 1


@dataclass(frozen=True)
class Instruction:
    function: str
    kind: str  # one of CLASSES
    address: int
    size: int


def disassemble(objdump: str, library: Path) -> str:
    command = [objdump, "-d", "--no-show-raw-insn", str(library)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def arithmetic(listing: str) -> list[Instruction]:
    found = []
    for function, body in FUNCTION.findall(listing):
        prefix = None
        for (address, text), (end, _) in pairwise(INSTRUCTION.findall(body)):
            if ARITHMETIC.search(text) and (kind := _class_of(text)):
                start = int(prefix or address, 16)
                found.append(Instruction(function, kind, start, int(end, 16) - start))
            # SVE's movprfx is part of the instruction that follows, and is illegal before a NOP.
            prefix = address if text.startswith("movprfx") else None
    return found


def _class_of(text: str) -> str | None:
    return next((kind for kind, pattern in CLASSES.items() if pattern.search(text)), None)


def without(instructions: Iterable[Instruction], library: Path) -> bytes:
    """Returns the library's image, with NOPs in place of these instructions."""
    image = bytearray(library.read_bytes())
    machine, table, entry_size, entries = struct.unpack_from("<18xH12xQ14xHH", image)
    headers = (
        struct.unpack_from("<I4xQQ8xQ", image, table + i * entry_size) for i in range(entries)
    )
    segments = [header[1:] for header in headers if header[0] == PT_LOAD]
    for each in instructions:
        for offset, address, size in segments:
            if address <= each.address < address + size:
                nop, at = NOPS[machine], offset + each.address - address
                image[at : at + each.size] = nop * (each.size // len(nop))
    return bytes(image)
