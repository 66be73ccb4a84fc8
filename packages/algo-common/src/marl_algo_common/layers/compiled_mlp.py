"""A drop-in for a sequence of dense layers and ReLUs, with or without LayerNorm.

For networks of the usual sizes, torch's overhead takes as long as the arithmetic. Here the whole
sequence is one node of the graph, and its layers are compiled. The modules keep the weights.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from marl_algo_common.layers.arithmetic import as_array, current_arithmetic, kernels_for
from marl_algo_common.layers.linear import Linear
from marl_algo_common.layers.low_precision import gains_from_bfloat16
from marl_core import Array

_WIDEST, _MOST_ROWS = 512, 1_024  # beyond these, oneDNN uses the cache better
_NARROW = 128  # up to this width, the kernels are faster for any number of rows


class Block(NamedTuple):
    linear: Linear
    norm: nn.LayerNorm | None
    relu: bool


_Pass = tuple[Array, Array, bool, tuple[Array, Array, Array] | None]
"""What a block leaves for the backward pass: its input, its weight, whether it used bfloat16,
and any LayerNorm's standardised values, 1 / σ and gain."""


def blocks_of(layers: Sequence[nn.Module]) -> list[Block] | None:
    """None unless they are such a sequence, whose last layer is dense."""
    blocks, rest = [], list(layers)
    while rest:
        linear: Any = rest.pop(0)
        if (
            type(linear) is not Linear
            or not 0 < min(linear.weight.shape) <= max(linear.weight.shape) <= _WIDEST
        ):
            return None
        norm: Any = rest.pop(0) if len(rest) > 1 and type(rest[0]) is nn.LayerNorm else None
        relu = bool(rest)
        if (relu and not (type(rest.pop(0)) is nn.ReLU and rest)) or (norm and norm.bias is None):
            return None
        blocks.append(Block(linear, norm, relu))
    return blocks


class CompiledMlp:
    """Called on [rows, inputs], it gives [rows, outputs]."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        self._holders = [
            one._parameters for block in blocks for one in block[:2] if one is not None
        ]
        self._narrow = all(max(block.linear.weight.shape) <= _NARROW for block in blocks)
        self._addresses: list[int] = []
        self._arrays: list[Array] = []  # views of the weights, which are slow to make

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledMlp, (self.blocks,)  # a copy must make views of its own

    def suits(self, x: Tensor) -> bool:
        return x.dim() == 2 and (self._narrow or x.shape[0] <= _MOST_ROWS)

    def __call__(self, x: Tensor) -> Tensor:
        weights: list[Any] = [weight for own in self._holders for weight in own.values()]
        if (addresses := [weight.data_ptr() for weight in weights]) != self._addresses:
            self._arrays = list(map(as_array, weights))
            self._addresses = addresses if all(map(Tensor.is_contiguous, weights)) else []
        if torch.is_grad_enabled():
            output: Tensor = _Recorded.apply(self, x, *weights)  # type: ignore[no-untyped-call]
            return output
        return self.forward(x)[0]

    def forward(self, inputs: Tensor) -> tuple[Tensor, list[_Pass]]:
        kernels, arrays, passes = kernels_for("mlp"), iter(self._arrays), list[_Pass]()
        x, rounds = as_array(inputs), current_arithmetic().bfloat16
        for linear, norm, relu in self.blocks:
            weight, bias, (rows, units) = next(arrays), next(arrays), x.shape
            if weight.shape[1] != units:  # the kernels don't check their bounds
                raise RuntimeError(f"A layer of {weight.shape[1]} inputs was given {units}.")
            low = (
                rounds
                and linear.may_round
                and gains_from_bfloat16(rows, weight.shape)
                and not (units | rows | len(weight)) & 1
            )
            y, normalised = kernels.dense(x, weight, bias, relu and not norm, low), None
            if norm:
                standardised, gain = y, next(arrays)
                y, scale = kernels.norm_relu(standardised, gain, next(arrays), norm.eps)
                normalised = standardised, scale, gain
            passes.append((x, weight, low, normalised))
            x = y
        return torch.from_numpy(x), passes


class StandIn:
    """Keeps a `CompiledMlp` for a module's layers, and builds another when one is swapped."""

    def __init__(self) -> None:
        self._layers: list[nn.Module] = []
        self._compiled: CompiledMlp | None = None

    def of(self, layers: list[nn.Module], x: Tensor) -> CompiledMlp | None:
        """None unless the layers are standard, and the kernels suit that input."""
        if layers != self._layers:
            blocks = blocks_of(layers)
            self._layers, self._compiled = layers, CompiledMlp(blocks) if blocks else None
        return self._compiled if self._compiled and self._compiled.suits(x) else None


class _Recorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, mlp: CompiledMlp, x: Tensor, *weights: Tensor) -> Tensor:
        ctx.save_for_backward(x, *weights)
        ctx.blocks, (output, ctx.passes) = mlp.blocks, mlp.forward(x)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        given, (_, for_x, *for_weights) = ctx.saved_tensors, ctx.needs_input_grad
        if torch.is_grad_enabled():
            return None, *_differentiable_slopes(ctx.blocks, given, [for_x, *for_weights], gradient)
        kernels, learns = kernels_for("mlp"), any(for_weights)
        slope, slopes = as_array(gradient), list[Any]()
        for depth, (x, weight, low, norm) in reversed(list(enumerate(ctx.passes))):
            slopes[:0] = kernels.norm_slopes(slope, *norm) if norm else ()
            slopes[:0] = kernels.weight_slopes(slope, x, low) if learns else (None, None)
            if depth or for_x:
                slope = kernels.input_slope(slope, x, weight, depth > 0, low)
        pairs = zip([slope, *slopes], [for_x, *for_weights], strict=True)
        return None, *[torch.from_numpy(one) if wanted else None for one, wanted in pairs]


def _differentiable_slopes(
    blocks: Sequence[Block], given: Sequence[Tensor], wanted: Sequence[bool], gradient: Tensor
) -> list[Tensor | None]:
    """In plain torch, for a loss that holds a gradient, such as a gradient penalty."""
    x = given[0]
    for linear, norm, relu in blocks:
        x = nn.functional.linear(x, linear.weight, linear.bias)
        x = norm(x) if norm else x
        x = x.relu() if relu else x
    inputs = [one for one, is_wanted in zip(given, wanted, strict=True) if is_wanted]
    slopes = iter(torch.autograd.grad(x, inputs, gradient, create_graph=True))
    return [next(slopes) if is_wanted else None for is_wanted in wanted]
