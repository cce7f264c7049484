"""The two names that a pickled plan refers to."""

from ..api.plans import Plan, _unpickle

__all__ = ["Plan", "_unpickle"]
