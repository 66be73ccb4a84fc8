"""Scaled dot-product attention. B is the batch, H the heads, W the width and N the keys."""

from typing import Any

import torch
from torch import Tensor

from marl_algo_common.layers.arithmetic import (
    LANES,
    as_array,
    goes_to_kernels,
    kernels_for,
    require_first_order,
)


def attention_is_compiled(keys: Tensor) -> bool:
    """Say whether `attend` would now use its compiled kernel for these keys, [B, H, N, W / H]."""
    return keys.shape[3] % LANES == 0 and goes_to_kernels(keys)


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
    """Scaled dot-product attention, from [B, H, count, W / H] inputs to [B, queries, W].

    `bias`, [B, queries or 1, N], is added to the scores and has no gradient. With small heads,
    torch's fused attention takes half as long again on a CPU as either path here.
    """
    items, heads, count, width = queries.shape
    fits = keys.shape == values.shape == (items, heads, bias.shape[2], width)
    fits = fits and bias.shape[:2] in ((items, 1), (items, count))
    if (
        fits
        and {x.dtype for x in (queries, values, bias)} == {keys.dtype}
        and attention_is_compiled(keys)
    ):
        seen: Tensor = _Compiled.apply(queries.transpose(1, 2), keys, values, bias)  # type: ignore[no-untyped-call]
        return seen.flatten(2)
    scores: Tensor = ((queries * width**-0.5) @ keys.mT).add_(bias[:, None])
    return (scores.softmax(dim=3) @ values).transpose(1, 2).flatten(2)


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *given: Tensor) -> Tensor:
        ctx.save_for_backward(*given)
        return torch.from_numpy(kernels_for("attention").forward(*map(as_array, given)))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        require_first_order("Compiled attention")
        slopes = kernels_for("attention").backward(*map(as_array, (gradient, *ctx.saved_tensors)))
        return *map(torch.from_numpy, slopes), None
