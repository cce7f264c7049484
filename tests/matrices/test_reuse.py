import numpy as np
import pytest

from spmm_cy.analysis import _reuse
from spmm_cy.analysis.reuse import Reuse


def test_distances_are_those_of_a_stack():
    stream, stack, expected = np.random.default_rng(0).zipf(1.3, 9000) % 500, [], []
    for block in stream:
        expected.append(stack.index(block) if block in stack else -1)
        stack = [block, *(other for other in stack if other != block)]
    assert _reuse.stack_distances(stream).tolist() == expected


@pytest.mark.parametrize("block", [1, 16])
@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_a_sample_of_random_columns_gives_the_known_curve(block, index):
    columns = np.random.default_rng(0).integers(32768, size=10**6, dtype=index)
    reuse = Reuse.of(columns, 32768, samples=30_000, block=block)
    assert reuse.first_uses == pytest.approx(32768 / block / 10**6, rel=0.1)
    for share in (1 / 8, 1 / 2, 2):
        assert reuse.misses(share * 32768 / block) == pytest.approx(max(0, 1 - share), abs=0.08)


@pytest.mark.parametrize("block", [1, 16])
def test_a_thin_sample_of_a_long_band_still_resolves_short_distances(block):
    columns = np.arange(4 * 10**6) // 16 + np.random.default_rng(0).integers(512, size=4 * 10**6)
    reuse = Reuse.of(columns.astype(np.int32), 260_000, samples=4096, block=block)
    for share in (1 / 4, 1 / 2, 4):
        assert reuse.misses(share * 512 / block) == pytest.approx(max(0, 1 - share), abs=0.15)
