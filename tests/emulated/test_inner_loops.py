"""Dependency stalls in the inner loops of `tuned`, by llvm-mca. Its model is not a timing."""

import inner_loops
import pytest

pytestmark = pytest.mark.emulated

MAX_CYCLES_AN_ENTRY = {16: 2.6, 64: 5.0}


def test_the_inner_loops_suit_the_a64fx(need, a64fx_python, arm_package, tmp_path):
    need("llvm-mca-19", "llvm-objdump-19")
    loops = inner_loops.analyse(a64fx_python, arm_package, tmp_path)
    print("", *loops, sep="\n")
    assert {loop.n for loop in loops} == set(MAX_CYCLES_AN_ENTRY)
    for loop in loops:
        assert loop.cycles <= MAX_CYCLES_AN_ENTRY[loop.n], "\n".join([str(loop), *loop.code])
