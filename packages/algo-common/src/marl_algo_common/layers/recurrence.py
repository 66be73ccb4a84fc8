"""A GRU over episodes of unequal length, without padding.

Rows are ordered by time, and within a time by episode, longest first; `sizes` counts the rows of
each time. On a CPU `nn.GRU` spends most of its time recording small operations, so the backward
pass is written out here, with all that doesn't depend on the time before done at once. While a
learner asks for it, compiled kernels do both passes.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from marl_algo_common.layers.arithmetic import (
    as_array,
    goes_to_kernels,
    kernels_for,
    require_first_order,
)
from marl_algo_common.layers.fast_matmul import dense

_WIDEST = 256  # beyond this, torch's products use the cache better


class GruCell(nn.GRUCell):
    """`nn.GRUCell`, which can also run over whole sequences."""

    def reset_parameters(self) -> None:
        super().reset_parameters()
        nn.init.xavier_uniform_(self.weight_ih)
        nn.init.zeros_(self.bias_ih)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if hx is None or torch.is_grad_enabled() or not self._is_compiled_for(input):
            return super().forward(input, hx)
        return self._through_kernels(input, [len(input)], hx)

    def unroll(self, x: Tensor, sizes: list[int], first: Tensor) -> Tensor:
        """[rows, inputs] gives [rows, width]. No gradient reaches `first`, [sizes[0], width]."""
        if self._is_compiled_for(x):
            return self._through_kernels(x, sizes, first)
        drive = dense(x, self.weight_ih, self.bias_ih)
        hidden: Tensor = _Unrolled.apply(drive, sizes, self.weight_hh, self.bias_hh, first)  # type: ignore[no-untyped-call]
        return hidden

    def _is_compiled_for(self, x: Tensor) -> bool:
        return goes_to_kernels(x) and x.dim() == 2 and self.bias and self.hidden_size <= _WIDEST

    def _through_kernels(self, x: Tensor, sizes: list[int], first: Tensor) -> Tensor:
        fitting = (sum(sizes), self.input_size), (sizes[0], self.hidden_size)
        if (x.shape, first.shape, first.dtype) != (*fitting, x.dtype):
            raise RuntimeError("The inputs don't fit the GRU.")  # the kernels don't check
        weights = self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh
        if not torch.is_grad_enabled():
            given = _as_arrays(x, sizes, first, weights)
            return torch.from_numpy(kernels_for("gru").forward(*given, False)[0])
        hidden: Tensor = _Compiled.apply(x, sizes, first, *weights)  # type: ignore[no-untyped-call]
        return hidden


def _as_arrays(
    x: Tensor, sizes: list[int], first: Tensor, weights: tuple[Tensor, ...]
) -> tuple[Any, ...]:
    return as_array(x), np.array(sizes), as_array(first), tuple(map(as_array, weights))


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, sizes: list[int], first: Tensor, *weights: Tensor) -> Tensor:
        # The first and the new hidden states are copied, since a caller may change them in place.
        ctx.given = _as_arrays(x, sizes, first.clone(), weights)
        ctx.results = kernels_for("gru").forward(*ctx.given, True)
        ctx.save_for_backward(x, *weights)
        return torch.from_numpy(ctx.results[0].copy())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        require_first_order("A GRU's `unroll`")
        _ = ctx.saved_tensors  # which raises if any has been changed in place
        by_x, by_weights = kernels_for("gru").backward(as_array(gradient), *ctx.given, *ctx.results)
        return torch.from_numpy(by_x), None, None, *map(torch.from_numpy, by_weights)


class _Unrolled(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, drive: Tensor, sizes: list[int], weight: Tensor, bias: Tensor, last: Tensor
    ) -> Tensor:
        rows, width = len(drive), weight.shape[1]
        gates = drive[:, : 2 * width] + bias[: 2 * width]  # r and z
        own, proposal, hidden = (drive.new_empty(rows, width) for _ in range(3))
        to_gates, to_own = (part.T.contiguous() for part in torch.split(weight, 2 * width))
        own_bias, earlier = bias[2 * width :], []
        columns = gates, *gates.chunk(2, dim=1), drive[:, 2 * width :], own, proposal, hidden
        for size, rz, r, z, drive_n, own_n, n, h in zip(
            sizes, *(column.split_with_sizes(sizes) for column in columns), strict=True
        ):
            earlier.append(last := last[:size])
            rz.addmm_(last, to_gates).sigmoid_()
            torch.addmm(own_bias, last, to_own, out=own_n)
            torch.addcmul(drive_n, r, own_n, out=n).tanh_()
            last = torch.lerp(n, last, z, out=h)
        if any(ctx.needs_input_grad):
            ctx.sizes = sizes
            ctx.save_for_backward(weight, gates, own, proposal, torch.cat(earlier))
        return hidden

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        require_first_order("A GRU's `unroll`")
        (weight, gates, own, n, earlier), sizes = ctx.saved_tensors, ctx.sizes
        (r, z), slope = gates.chunk(2, dim=1), torch.ops.aten
        # A hidden state's derivatives by the input's part of n, then by its own of r, z and n.
        by_n = slope.tanh_backward(1 - z, n)
        parts = by_n.new_empty(len(n), 3, n.shape[1])
        slope.sigmoid_backward(by_n * own, r, grad_input=parts[:, 0])
        slope.sigmoid_backward(earlier - n, z, grad_input=parts[:, 1])
        torch.mul(by_n, r, out=parts[:, 2])

        total, flat = gradient.clone(memory_format=torch.contiguous_format), parts.flatten(1)
        totals, keeps, flats = (
            total.split_with_sizes(sizes),
            z.split_with_sizes(sizes),
            flat.split_with_sizes(sizes),
        )
        by_time = list(
            zip(parts.split_with_sizes(sizes), total[:, None].split_with_sizes(sizes), strict=True)
        )
        for time in reversed(range(len(sizes))):
            torch.Tensor.mul_(*by_time[time])
            if time:
                before = totals[time - 1][: sizes[time]]
                before.addcmul_(totals[time], keeps[time]).addmm_(flats[time], weight)
        for_weight, for_bias = dense(flat.T, earlier.T, None), flat.sum(dim=0)
        torch.mul(by_n, total, out=parts[:, 2])
        return flat, None, for_weight, for_bias, None
