"""Products between wide hidden layers in bfloat16, for the setting `precision`.

Weights, gradients, optimisers and activations all stay in float32. So do a network's first and
last layers, so that observations and values are never rounded.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

import torch
from torch import Tensor

from marl_algo_common.layers.arithmetic import current_arithmetic, is_plain_float32
from marl_algo_common.layers.fast_matmul import differentiable_slopes

Precision = Literal["auto", "float32", "bfloat16"]
"""The values of the setting `precision`."""

_LEAST_WIDTH = 128
_LEAST_MULTIPLICATIONS = 4_000_000  # below this, converting costs more than it saves


@cache
def has_native_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def precision_for(device: str) -> Precision:
    """What "auto" stands for."""
    return "bfloat16" if device == "cpu" and has_native_bfloat16() else "float32"


def gains_from_bfloat16(rows: int, weight_shape: Sequence[int]) -> bool:
    multiplications = rows * math.prod(weight_shape)
    return min(weight_shape) >= _LEAST_WIDTH and multiplications >= _LEAST_MULTIPLICATIONS


def goes_to_bfloat16(x: Tensor, weight: Tensor) -> bool:
    return (
        current_arithmetic().bfloat16
        and x.dim() == 2
        and gains_from_bfloat16(len(x), weight.shape)
        and is_plain_float32(x)
    )


def _product(left: Tensor, right: Tensor) -> Tensor:
    """Of two bfloat16 matrices, as float32."""
    if left.is_cpu and not has_native_bfloat16():  # a moved run; torch's emulation is far slower
        return (left.float() @ right.float()).bfloat16().float()
    return torch.mm(left, right).float()


class Bfloat16Dense(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.rounded = x, weight = x.bfloat16(), weight.bfloat16()
        return _product(x, weight.T).add_(bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            return differentiable_slopes(ctx, gradient)
        (x, weight), (for_x, for_weight, for_bias) = ctx.rounded, ctx.needs_input_grad
        rounded = gradient.bfloat16()
        return (
            _product(rounded, weight) if for_x else None,
            _product(rounded.T, x) if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )
