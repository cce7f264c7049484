import pytest

from spmm_cy.timing.timer import repeats_to_fill


def test_repeats_of_a_nanosecond_each_fill_the_time():
    """As a probe's do. With fewer, calibration would try the same count for ever."""
    assert repeats_to_fill(0.04, seconds=1e-3, repeats=10**6) == pytest.approx(4e7)
