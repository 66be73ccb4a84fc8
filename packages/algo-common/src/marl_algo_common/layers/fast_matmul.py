"""A dense layer's product, through the faster of torch's two CPU libraries.

torch sends float32 products to MKL, which leaves AVX-512 unused on AMD processors. oneDNN,
also inside torch, uses it on any make, and is then twice as fast on a 256-wide layer.
"""

from typing import Any

import torch
from torch import Tensor

from marl_algo_common.layers.arithmetic import HAS_AVX512, is_plain_float32

_HAS_WIDE_VECTORS = HAS_AVX512 and hasattr(torch.ops.mkldnn, "_linear_pointwise")
_MIN_MULTIPLICATIONS = 4_000_000  # below this, calling oneDNN costs more than it saves
_WIDE = 256  # MKL is slowest on a few inputs into so many outputs, so there it pays sooner


def goes_to_onednn(x: Tensor, weight: Tensor) -> bool:
    return (
        _HAS_WIDE_VECTORS
        and not torch.compiler.is_exporting()
        and x.shape[0] * weight.numel()
        >= _MIN_MULTIPLICATIONS / (4 if weight.shape[0] >= _WIDE else 1)
        and (x.dim(), x.is_cpu) == (2, True)
        and is_plain_float32(x)
    )


def round_rows(rows: int) -> int:
    """Round a number of rows up to one of eight sizes an octave.

    oneDNN takes milliseconds to compile for each new shape.
    """
    grain = 1 << max(rows.bit_length() - 4, 0)
    return -(-rows // grain) * grain


def dense(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Apply a dense layer: x [rows, in], weight [out, in] and bias [out] give [rows, out]."""
    if goes_to_onednn(x, weight):
        if not torch.is_grad_enabled():
            return _product(x, weight, bias)
        result: Tensor = OneDnnDense.apply(x, weight, bias)  # type: ignore[no-untyped-call]
        return result
    return torch.nn.functional.linear(x, weight, bias)


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return result


def _weight_gradient(gradient: Tensor, x: Tensor) -> Tensor:
    """oneDNN copies a transposed first argument, so that is the narrower of the two."""
    return (
        _product(x.T, gradient.T).T
        if 4 * x.shape[1] < gradient.shape[1]
        else _product(gradient.T, x.T)
    )


def differentiable_slopes(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    """A dense layer's slopes in plain torch, for a loss that holds a gradient, as a penalty may."""
    x, weight = ctx.saved_tensors
    return gradient @ weight, gradient.T @ x, gradient.sum(0) if ctx.needs_input_grad[2] else None


class OneDnnDense(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            return differentiable_slopes(ctx, gradient)
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad
        return (
            _product(gradient, weight.T) if for_x else None,
            _weight_gradient(gradient, x) if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )
