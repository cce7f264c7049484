import pytest

from spmm_cy.kernels.registry import KERNELS


def test_defaults_fill_in_around_what_is_given():
    settings = KERNELS["tiled_prefetch"].resolve({"hint": "l1", "tile": 32})
    assert list(settings.items()) == [("tile", 32), ("distance", 4), ("hint", "l1")]


@pytest.mark.parametrize(
    ("kernel", "knobs", "complaint"),
    [
        ("tiled", {"tiles": 8}, "Its knobs are: tile"),
        ("tuned", {"tile": 8}, "It has none"),
        ("tiled", {"tile": 0}, "from 1"),
        ("tiled", {"tile": 2**31}, "from 1"),
        ("tiled", {"tile": True}, "whole number"),
        ("tiled", {"tile": "8"}, "whole number"),
        ("v1", {"unroll": 4.0}, "one of 4, 8"),
        ("v1", {"unroll": 2}, "one of 4, 8"),
        ("prefetch", {"hint": 1}, "one of l1, l2, l3"),
    ],
)
def test_wrong_knobs_are_refused_with_what_is_right(kernel, knobs, complaint):
    with pytest.raises(ValueError, match=complaint):
        KERNELS[kernel].resolve(knobs)
