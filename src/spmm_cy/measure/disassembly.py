"""What a compiler made of a kernel, read back from the machine code."""

import re
import subprocess
from pathlib import Path

# Floating-point adds, multiplies and FMAs on whole vectors. On x86 the mnemonic says so, on Arm
# the register: v0.4s in NEON, z0.s in SVE.
PACKED = re.compile(
    r"v?(add|sub|mul|fn?m(add|sub)\d*)p[sd]\s|f(add|sub|mul|n?m(l[as]|ad|sb))\s+[vz]\d"
)


def instructions(objdump: str, library: Path, function: str) -> list[str]:
    listing = subprocess.run(
        [objdump, "-d", "--no-show-raw-insn", library], check=True, capture_output=True, text=True
    ).stdout
    body = re.search(rf"^\w+ <_?{function}(@@\w+)?>:\n((?:.+\n)+)", listing, re.MULTILINE)
    if body is None:
        raise ValueError(f"{objdump} finds no function {function} in {library}.")
    return [line.partition(":")[2].strip() for line in body[2].splitlines()]


def count_vector_arithmetic(code: list[str]) -> dict[str, int]:
    packed = [line for line in code if PACKED.match(line)]
    sve = [line for line in packed if re.search(r"\sz\d", line)]
    return {"vector_instructions": len(packed), "sve_instructions": len(sve)}
