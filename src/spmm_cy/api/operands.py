"""The dense operands and scalars of a product, checked and given SciPy's shapes and types."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import cache, partial
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..analysis.problem import HALF_TYPES, MAX_WIDENED
from ..core import _core
from ..core.sparse import Array

DType = np.dtype[Any]
FLOAT16, FLOAT32 = np.dtype(np.float16), np.dtype(np.float32)

# multiply(X, Y, alpha, beta) sets Y = alpha * A @ X + beta * Y, or returns 0 if it refuses X or Y.
Multiply = Callable[[Array, Array, float, float], int]


class Width(NamedTuple):
    """What a schedule depends on in X."""

    n: int
    strided: bool = False  # its rows are not contiguous
    half: bool = False
    reduced: bool = False  # by anything but a sum


def as_dense(X: Any, cols: int) -> Array:
    if type(X) is not np.ndarray:
        if sparse.issparse(X):
            raise TypeError(
                "X must be dense: use X.toarray(), or SciPy's product of sparse matrices"
            )
        X = np.asarray(X)
    if X.ndim == 0:
        raise ValueError("X must be a vector or a matrix, or a stack of matrices, not a scalar")
    if (rows := X.shape[-2:][0]) != cols:
        raise ValueError(f"dimension mismatch: A has {cols} columns, and X has {rows} rows")
    return X  # type: ignore[no-any-return]


def width_of(X: Array, reduce: str = "sum") -> Width:
    n = X.shape[1] if X.ndim == 2 else 1
    return Width(n, n > 1 and X.strides[1] != X.itemsize, X.itemsize == 2, reduce != "sum")


@cache
def is_half(dtype: DType) -> bool:
    """bfloat16 goes by its name, so that the package that defines it need not be installed."""
    return dtype.name in HALF_TYPES and dtype.itemsize == 2


def for_scipy(X: Array) -> Array:
    return X.astype(FLOAT32) if is_half(X.dtype) else X


def stacked(product: Callable[[Array], Array], X: Array) -> Array:
    """Multiplies a stack of matrices as `numpy.matmul` does, side by side in one pass over A."""
    rows_first = np.moveaxis(X, -2, 0)
    rest = rows_first.shape[1:]
    Y = product(rows_first.reshape(len(rows_first), math.prod(rest)))
    return np.moveaxis(Y.reshape(len(Y), *rest), 0, -2)


@cache
def product_type(a_dtype: DType, x_dtype: DType) -> DType:
    x_dtype = FLOAT16 if is_half(x_dtype) else x_dtype
    if a_dtype.kind not in "biufc" or x_dtype.kind not in "biufc":
        raise TypeError(f"a matrix of {a_dtype} cannot multiply one of {x_dtype}")
    dtype = np.result_type(a_dtype, x_dtype)
    return FLOAT32 if dtype == FLOAT16 else dtype


@cache
def reduced_type(dtype: DType, reduce: str) -> DType:
    """Returns the result's type. Only a sum may be of integers."""
    if reduce == "sum":
        return dtype
    dtype = np.result_type(dtype, FLOAT32)
    if dtype not in _core.KERNEL_TYPES or (dtype.kind == "c" and reduce != "mean"):
        raise TypeError(f"reduce={reduce!r} does not take products of {dtype}")
    return dtype


@cache
def values_type(a_dtype: DType, dtype: DType) -> DType:
    """Returns the type in which the kernels take A for such a product. A real A stays real."""
    return dtype if a_dtype.kind == "c" else np.finfo(dtype).dtype


def check_reduce(reduce: Any) -> None:
    if not (isinstance(reduce, str) and reduce in _core.REDUCTIONS):
        names = ", ".join(map(repr, _core.REDUCTIONS))
        raise ValueError(f"reduce must be one of {names}, not {reduce!r}")


def as_values(values: Array, dtype: DType) -> Array:
    """Casts new values to a plan's type. It raises an error if that type cannot hold them."""
    whole = values.dtype.kind in "biu" and dtype.kind in "biu"
    if not whole and not np.can_cast(values.dtype, dtype, "same_kind"):
        raise TypeError(f"a plan of {dtype} cannot hold values of {values.dtype}")
    stored = np.require(values, dtype, ["C", "A"])
    if whole and (stored != values).any():
        raise ValueError(f"a plan of {dtype} cannot hold {values[stored != values][0]}")
    return stored


def thread_count(threads: Any) -> int:
    """Validates `threads`, and returns it as the kernels take it, with 0 for the default."""
    if threads is None:
        return 0
    return min(positive_integer(threads, "threads"), 1 << 20)


def positive_integer(value: Any, name: str) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer or None, not {value!r}")
    if value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return operator.index(value)


def check_scalars(alpha: Any, beta: Any, out: Any) -> bool:
    """Validates the scalars, and returns whether both are real and finite, as the kernels need."""
    for name, value in (("alpha", alpha), ("beta", beta)):
        if not isinstance(value, Number | np.bool_):
            raise TypeError(f"{name} must be a number, not {value!r}")
    if out is None and beta != 0:
        raise ValueError("beta scales `out`, so it needs one")
    complex_types = complex, np.complexfloating
    return all(not isinstance(v, complex_types) and math.isfinite(v) for v in (alpha, beta))


def check_out(out: Any, shape: tuple[int, ...], dtype: DType) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    if out.shape != shape:
        raise ValueError(f"out has the shape {out.shape}, and the product {shape}")
    if out.dtype != dtype and not (dtype == FLOAT32 and is_half(out.dtype)):
        raise ValueError(f"out holds {out.dtype}, and the product {dtype}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")


def run_kernels(
    multiply: Multiply, rows: int, X: Array, dtype: DType, out: Array | None, alpha: Any, beta: Any
) -> Array:
    """Runs the kernels, through a copy of any operand that they cannot take as it is."""
    real = check_scalars(alpha, beta, out)
    if real and out is not None:
        check_out(out, (rows, *X.shape[1:]), dtype)
    if dtype.kind == "c":
        multiply = partial(_multiply_complex, multiply)
    for x in _forms_of(X, dtype):
        if real and out is not None and out.dtype in (dtype, x.dtype):  # noqa: SIM102
            if multiply(x, np.asarray(out), float(alpha), float(beta)):
                return out
        Y = _core.new_result(rows, X.shape, dtype)
        if multiply(x, Y, float(alpha) if real else 1.0, 0.0):
            return scale_into(out, Y, 1 if real else alpha, beta)
    raise RuntimeError(f"the kernels refused an X of {X.dtype}, with strides {X.strides}")


def _multiply_complex(multiply: Multiply, X: Array, Y: Array, alpha: float, beta: float) -> int:
    if Y.size and width_of(Y).strided:
        return 0
    X = np.ascontiguousarray(X) if width_of(X).strided else X
    return multiply(_core.as_reals(X), _core.as_reals(Y), alpha, beta)


def _forms_of(X: Array, dtype: DType) -> Iterator[Array]:
    """Yields X in 16 bits, which most kernels take, and then in the product's type."""
    if dtype == FLOAT32 and is_half(X.dtype) and X.ndim == 2 and X.shape[1] > MAX_WIDENED:
        yield X if X.flags.aligned and X.dtype.isnative else X.astype(X.dtype.newbyteorder("="))
    yield X if X.dtype == dtype and X.flags.aligned else X.astype(dtype, order="C")


def scale_into(out: Array | None, Y: Array, alpha: Any, beta: Any) -> Array:
    """Computes alpha * Y + beta * out in NumPy, in `out`'s type, which may be wider than Y's."""
    check_scalars(alpha, beta, out)
    if out is None:
        return Y if alpha == 1 else _python_scalar(alpha) * Y
    wider = isinstance(out, np.ndarray) and np.can_cast(Y.dtype, out.dtype)
    check_out(out, Y.shape, out.dtype if wider else Y.dtype)
    target = np.asarray(out)
    if is_half(target.dtype) and Y.dtype == FLOAT32:  # round once, at the end
        with np.errstate(all="ignore"):
            target[...] = scale_into(target.astype(FLOAT32), Y, alpha, beta)
        return out
    alpha, beta = (_as_type(value, target.dtype) for value in (alpha, beta))
    Y = Y.astype(target.dtype, copy=False)
    Y = Y if alpha == 1 else alpha * Y
    target[...] = Y if beta == 0 else Y + (target if beta == 1 else beta * target)
    return out


def _python_scalar(value: Any) -> Any:
    """Converts a NumPy scalar to a Python number, which does not widen a product of floats."""
    return value.item() if isinstance(value, np.generic) else value


def _as_type(value: Any, dtype: DType) -> Any:
    with np.errstate(all="ignore"):
        converted = np.asarray(value if dtype.kind == "c" else value.real).astype(dtype)[()]
    if converted != value and (dtype.kind in "biu" or (dtype.kind == "f" and value.imag)):
        raise ValueError(f"out holds {dtype}, which cannot be scaled by {value}")
    return converted
