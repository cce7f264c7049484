"""The small language of a claim: arithmetic on names and calls, and nothing else.

A measured number is an array with an entry for each draw (see uncertainty.py), and a series is a
frame of such arrays, with a row for each width.
"""

import ast
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: np.divide,  # a rate of zero gives inf, and so a verdict, not an exception
    ast.NotEq: operator.ne,
}


def _stacked(*values: Any) -> Any:
    """Stacks numbers, lists and series into one array, with a row for each number."""
    rows: list[Any] = []
    for value in values:
        rows.extend(np.asarray(value) if isinstance(value, list | pd.DataFrame) else [value])
    return np.broadcast_arrays(*rows)


def _argmax(rates: pd.DataFrame) -> Any:
    return rates.index.to_numpy()[np.nanargmax(rates.to_numpy(), axis=0)]


def _at_peak(values: pd.DataFrame, rates: pd.DataFrame) -> Any:
    peaks = np.nanargmax(rates.to_numpy(), axis=0)
    return values.reindex(rates.index).to_numpy()[peaks, np.arange(len(peaks))]


REDUCTIONS: dict[str, Callable[..., Any]] = {
    "max": lambda *values: np.nanmax(_stacked(*values), axis=0),
    "min": lambda *values: np.nanmin(_stacked(*values), axis=0),
    "mean": lambda *values: np.nanmean(_stacked(*values), axis=0),
    "abs": abs,
    "argmax": _argmax,
    "at_peak": _at_peak,
}


def evaluate(formula: str, lookup: Callable[[str], Any]) -> Any:
    """`lookup` gives the value or the function that a name stands for."""

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.List(items):
                return [value(item) for item in items]
            case ast.Name(name):
                return REDUCTIONS.get(name) or lookup(name)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in OPERATORS
            ):
                return OPERATORS[type(op)](value(left), value(right))
            case ast.Call(function, arguments, keywords):
                named = {str(keyword.arg): value(keyword.value) for keyword in keywords}
                return value(function)(*map(value, arguments), **named)
        raise ValueError(f"a formula cannot hold {ast.unparse(node)!r}")

    return value(ast.parse(formula.strip(), mode="eval").body)
