"""Fast sparse x dense products on CPUs."""

from .matrices.reading import read_matrix

__all__ = ["read_matrix"]
