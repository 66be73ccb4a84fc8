"""A dense layer."""

from typing import cast

from torch import Tensor, nn

from marl_algo_common.layers.fast_matmul import dense, goes_to_onednn, round_rows
from marl_algo_common.layers.low_precision import Bfloat16Dense, goes_to_bfloat16


class Linear(nn.Linear):
    """`nn.Linear` with Xavier-uniform weights times `gain`, zero biases, and a faster product."""

    may_round = False  # to bfloat16; only layers between hidden units may

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        self.gain = gain
        super().__init__(inputs, outputs)

    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.weight).data.mul_(self.gain)
        nn.init.zeros_(self.bias)

    def forward(self, x: Tensor) -> Tensor:
        """[..., inputs] gives [..., outputs]."""
        return affine(x, self.may_round, self.weight, self.bias)


def affine(x: Tensor, may_round: bool, weight: Tensor, bias: Tensor) -> Tensor:
    """`Linear`'s result, by whichever product suits these sizes and this processor."""
    if may_round and goes_to_bfloat16(x, weight):
        return cast("Tensor", Bfloat16Dense.apply(x, weight, bias))  # type: ignore[no-untyped-call]
    if not goes_to_onednn(x, weight):
        return nn.functional.linear(x, weight, bias)
    rows = len(x)
    if padding := round_rows(rows) - rows:
        return dense(nn.functional.pad(x, (0, 0, 0, padding)), weight, bias)[:rows]
    return dense(x, weight, bias)
