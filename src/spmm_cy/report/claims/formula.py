"""The small language of a claim: arithmetic on names and calls, and nothing else."""

import ast
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: np.divide,  # a rate of zero gives inf, and so a verdict, not an exception
    ast.NotEq: operator.ne,
}

# Each takes several numbers, or one series of rates by width.
REDUCTIONS: dict[str, Callable[..., Any]] = {
    "max": lambda *values: np.nanmax(values),
    "min": lambda *values: np.nanmin(values),
    "mean": lambda *values: np.nanmean(values),
    "abs": abs,
    "argmax": lambda rates: rates.idxmax(),
    "at_peak": lambda values, rates: values[rates.idxmax()],
}


def evaluate(formula: str, lookup: Callable[[str], Any]) -> float:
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

    return float(value(ast.parse(formula.strip(), mode="eval").body))
