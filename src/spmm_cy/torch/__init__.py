"""The product for PyTorch: differentiable, and registered as operators that torch.compile takes."""

import torch
from torch import Tensor

from ..api.operands import check_reduce
from ..api.plans import Plan
from .kernels import Pattern, sum_type
from .operators import product

__all__ = ["spmm"]

DENSE_TYPES = torch.float32, torch.float64, torch.bfloat16, torch.float16


def spmm(A: Tensor | Plan, X: Tensor, values: Tensor | None = None, reduce: str = "sum") -> Tensor:
    """`A @ X`, in the type of X. It is differentiable in X and in the values.

    Parameters
    ----------
    A : sparse CSR tensor, or Plan
        A tensor may have batch dimensions. It is read in place at every call.
    X : Tensor
        A vector, a matrix, or a batch of matrices, on the CPU.
    values : Tensor, optional
        Takes the place of A's own, in the order of `A.values()` or `A.tocsr().data`. Its last
        dimension has one for each entry, and any others broadcast against the batch of X.
    reduce : {"sum", "mean", "max", "min"}
        As in `spmm_cy.spmm`. PyTorch's "amax" and "amin" mean the same as "max" and "min".
    """
    reduce = reduce[1:] if reduce in ("amax", "amin") else reduce
    check_reduce(reduce)
    _check_tensor(X, "X", torch.strided)
    if values is not None:
        _check_tensor(values, "values", torch.strided)
    if X.dtype not in DENSE_TYPES:
        raise TypeError(f"X must be float32, float64, bfloat16 or float16, not {X.dtype}")

    if isinstance(A, Plan):
        return _multiply(Pattern.of_plan(A), values, X, reduce)
    return _multiply_tensor(A, values, X, reduce)


@torch.compiler.disable  # it can trace neither a sparse tensor nor the parts of one
def _multiply_tensor(A: Tensor, values: Tensor | None, X: Tensor, reduce: str) -> Tensor:
    _check_tensor(A, "A", torch.sparse_csr)
    if A.dense_dim():
        raise ValueError("A must have one number in each entry, and no dense dimensions")
    values = A.values() if values is None else values
    return _multiply(Pattern.of_tensor(A), values, X, reduce)


def _check_tensor(tensor: object, name: str, layout: torch.layout) -> None:
    kind = "a dense tensor" if layout == torch.strided else "a sparse CSR tensor or a plan"
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} must be {kind}, not {type(tensor).__name__}")
    if tensor.device.type != "cpu":
        raise ValueError(f"{name} is on {tensor.device}, but spmm_cy runs only on the CPU")
    if tensor.layout != layout:
        remedy = "to_dense()" if layout == torch.strided else "to_sparse_csr()"
        raise TypeError(f"{name} must be {kind}, but its layout is {tensor.layout}: use {remedy}")
    if tensor.is_complex():
        raise TypeError(f"{name} must be real, not {tensor.dtype}")


def _multiply(A: Pattern, values: Tensor | None, X: Tensor, reduce: str) -> Tensor:
    if X.ndim == 1:
        return _multiply(A, values, X[:, None], reduce)[..., 0]
    if X.ndim == 0 or X.shape[-2] != A.cols:
        raise ValueError(
            f"dimension mismatch: A has {A.cols} columns, and X the shape {tuple(X.shape)}"
        )
    if values is not None:
        if values.shape[-1:] != (A.nnz,):
            raise ValueError(f"A has {A.nnz} entries, and values the shape {tuple(values.shape)}")
        values = values.to(sum_type(X))
    batches = [tensor.shape[:-1] for tensor in (A.indices, values) if tensor is not None]
    if any(len(batch) for batch in batches):
        X = X.expand(*torch.broadcast_shapes(X.shape[:-2], *batches), -1, -1)
    return product(*A, values, X, reduce)[0]
