"""The operators under `spmm`, with their shapes and their derivatives.

The sum of `Y * (A @ X)` is linear in A's values, in Y and in X. The three operators are its
gradients with respect to each of those, so the derivatives of any one are the other two."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..api.matrix_cache import CACHES
from . import kernels
from .kernels import EXTREMA, Pattern

PATTERN = (
    "Tensor? indptr, Tensor? indices, SymInt plan, bool transposed, SymInt rows, SymInt cols, "
    "SymInt nnz"
)
FIELDS = len(Pattern._fields)


def _operator(
    signature: str,
    operands: tuple[str, str],
    allocate: Callable[..., Any],
    compute: Callable[..., None],
) -> Any:
    """Registers an operator that takes a pattern and two of "values", "Y" and "X", and gives the
    third. `allocate` returns its results, and `compute` fills them."""
    (result,) = {"values", "Y", "X"} - set(operands)

    def fake(*arguments: Any) -> Any:
        return allocate(Pattern(*arguments[:FIELDS]), *arguments[FIELDS : FIELDS + 3])

    def run(*arguments: Any) -> Any:
        results = fake(*arguments)
        compute(Pattern(*arguments[:FIELDS]), *arguments[FIELDS:], results)
        return results

    def save(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        A, (first, second, ctx.reduce, *argmax) = Pattern(*inputs[:FIELDS]), inputs[FIELDS:]
        ctx.shapes = [None if tensor is None else tensor.shape for tensor in (first, second)]
        # Each operand is needed only for the gradient of the other.
        needs = ctx.needs_input_grad[FIELDS : FIELDS + 2]
        kept = first if needs[1] else None, second if needs[0] else None
        ctx.save_for_backward(A.indptr, A.indices, *kept, *(argmax or output[1:]))
        ctx.sizes = A[2:]
        ctx.cache = CACHES.get(A.plan) if type(A.plan) is int else None  # to keep it alive
        ctx.set_materialize_grads(False)

    def backward(ctx: Any, grad: Tensor | None, *_: None) -> tuple[Tensor | None, ...]:
        indptr, indices, *kept, argmax = ctx.saved_tensors
        A = Pattern(indptr, indices, *ctx.sizes)
        known = {result: grad, **dict(zip(operands, kept, strict=True))}
        grads: list[Tensor | None] = [None] * len(ctx.needs_input_grad)
        for at, (name, shape) in enumerate(zip(operands, ctx.shapes, strict=True), FIELDS):
            if grad is not None and ctx.needs_input_grad[at]:
                grads[at] = _gradient(name, A, ctx.reduce, argmax, **known).sum_to_size(shape)
        return tuple(grads)

    name, _, rest = signature.partition("(")
    qualified = f"spmm_cy::{name}"
    torch.library.define(qualified, f"({PATTERN}, {rest}")
    torch.library.impl(qualified, "cpu", run)
    torch.library.register_fake(qualified, fake)
    torch.library.register_autograd(qualified, backward, setup_context=save)
    operator = getattr(torch.ops.spmm_cy, name).default

    # Called directly, an operator fails under torch.func, and drops forward-mode tangents.
    methods: Any = {"forward": lambda *a: operator(*a), "setup_context": save, "backward": backward}
    members = {key: staticmethod(method) for key, method in methods.items()}
    function: Any = type(name, (torch.autograd.Function,), members | {"generate_vmap_rule": True})
    return lambda *a: operator(*a) if torch.compiler.is_compiling() else function.apply(*a)


def _gradient(
    name: str, A: Pattern, reduce: str, argmax: Tensor, values: Any, Y: Any, X: Any
) -> Tensor:
    gradient: Tensor
    if name == "values":
        gradient = sddmm(*A, Y, X, reduce, argmax)
    elif name == "X":
        gradient = transposed_product(*A, values, Y, reduce, argmax)
    elif reduce in EXTREMA:
        raise NotImplementedError(f"reduce={reduce!r} has no second derivatives")
    else:
        gradient = product(*A, values, X, reduce)[0]
    return gradient


def _new_product(A: Pattern, values: Tensor | None, X: Tensor, reduce: str) -> tuple[Tensor, ...]:
    Y = X.new_empty((*X.shape[:-2], A.rows, X.shape[-1]))
    integer = torch.int64 if X.dtype == torch.float64 else torch.int32
    return Y, Y.new_empty(Y.shape if reduce in EXTREMA else 0, dtype=integer)


def _new_transposed_product(A: Pattern, values: Tensor | None, Y: Tensor, reduce: str) -> Tensor:
    return Y.new_empty((*Y.shape[:-2], A.cols, Y.shape[-1]))


def _new_values(A: Pattern, Y: Tensor, X: Tensor, reduce: str) -> Tensor:
    return X.new_empty((*X.shape[:-2], A.nnz), dtype=kernels.sum_type(X))


product = _operator(
    "spmm(Tensor? values, Tensor X, str reduce) -> (Tensor Y, Tensor argmax)",
    *(("values", "X"), _new_product, kernels.product),
)
transposed_product = _operator(
    "spmm_transposed(Tensor? values, Tensor Y, str reduce, Tensor argmax) -> Tensor",
    *(("values", "Y"), _new_transposed_product, kernels.transposed_product),
)
sddmm = _operator(
    "sddmm(Tensor Y, Tensor X, str reduce, Tensor argmax) -> Tensor",
    *(("Y", "X"), _new_values, kernels.sddmm),
)
