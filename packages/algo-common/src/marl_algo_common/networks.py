"""Network blocks, and target updates."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn

from marl_algo_common.memory import require_weights
from marl_algo_common.products import dense, goes_to_onednn, round_rows

Activation = Literal["relu", "elu", "tanh"]

_IN_PLACE: dict[Activation, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "elu": nn.functional.elu_,
    "tanh": torch.tanh_,
}


class Mlp(nn.Module):
    """Dense layers with Xavier-uniform weights and zero biases; the last is linear.

    `sizes` runs from the input to the output, and there is an activation for each size between.
    With a small `last_gain`, the outputs start near zero.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activations: Sequence[Activation],
        generator: torch.Generator,
        last_gain: float = 1.0,
    ) -> None:
        super().__init__()
        count = sum(inputs * outputs for inputs, outputs in pairwise(sizes))
        require_weights(
            count, f"learner.hidden, or whichever setting gives a width of {max(sizes):,}"
        )
        self._activations = [_IN_PLACE[name] for name in activations]
        for index, (inputs, outputs) in enumerate(pairwise(sizes)):
            weight = nn.init.xavier_uniform_(torch.empty(outputs, inputs), generator=generator)
            self.register_parameter(f"weight{index}", nn.Parameter(weight))
            self.register_parameter(f"bias{index}", nn.Parameter(torch.zeros(outputs)))
        self.layers[-1][0].data.mul_(last_gain)

    @property
    def layers(self) -> list[tuple[Tensor, Tensor]]:
        """Each layer's weight [out, in] and bias [out]."""
        parameters = [p for p in self._parameters.values() if p is not None]
        return list(zip(parameters[::2], parameters[1::2], strict=True))

    def forward(self, x: Tensor, *, frozen: bool = False) -> Tensor:
        """[rows, in] to [rows, out]. When `frozen`, gradients reach `x` but not the weights."""
        layers = [(w.detach(), b.detach()) for w, b in self.layers] if frozen else self.layers
        rows = x.shape[0]
        wide = any(goes_to_onednn(x, weight) for weight, _ in layers)
        if padding := wide and round_rows(rows) - rows:
            x = nn.functional.pad(x, (0, 0, 0, padding))
        for (weight, bias), activation in zip(layers[:-1], self._activations, strict=True):
            x = activation(dense(x, weight, bias))
        x = dense(x, *layers[-1])
        return x[:rows] if padding else x


def relu_mlp(sizes: Sequence[int], generator: torch.Generator, last_gain: float = 1.0) -> Mlp:
    relu: list[Activation] = ["relu"] * (len(sizes) - 2)
    return Mlp(sizes, relu, generator, last_gain)


@torch.no_grad()
def soft_update(targets: list[Tensor], sources: list[Tensor], rate: float) -> None:
    """θ_target ← (1 − τ) θ_target + τ θ."""
    torch._foreach_lerp_(targets, sources, rate)
