"""Dense layers and stacks of them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Literal, cast

from torch import Tensor, nn

from marl_algo_common.layers.fast_matmul import dense, goes_to_onednn, round_rows
from marl_algo_common.layers.low_precision import Bfloat16Dense, goes_to_bfloat16
from marl_algo_common.memory_estimates import require_weights

Activation = Literal["relu", "elu", "tanh"]
"""The name of a hidden layer's activation function."""
_ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": partial(nn.ReLU, inplace=True),
    "elu": partial(nn.ELU, inplace=True),
    "tanh": nn.Tanh,
}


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
        return _affine(x, self.may_round, self.weight, self.bias)


def _affine(x: Tensor, may_round: bool, weight: Tensor, bias: Tensor) -> Tensor:
    if may_round and goes_to_bfloat16(x, weight):
        return cast("Tensor", Bfloat16Dense.apply(x, weight, bias))  # type: ignore[no-untyped-call]
    if not goes_to_onednn(x, weight):
        return nn.functional.linear(x, weight, bias)
    rows = len(x)
    if padding := round_rows(rows) - rows:
        return dense(nn.functional.pad(x, (0, 0, 0, padding)), weight, bias)[:rows]
    return dense(x, weight, bias)


def have_hooks(modules: Iterable[nn.Module]) -> bool:
    """Whether any has one, and so must be called."""
    return any(m._forward_hooks or m._forward_pre_hooks or m._backward_hooks for m in modules)


class Stack(nn.Sequential):
    """`nn.Sequential`, less the cost of calling each layer as a module, unless it has a hook."""

    def forward(self, x: Tensor) -> Tensor:
        layers: Any = self._modules.values()
        if have_hooks(layers):
            return cast("Tensor", super().forward(x))  # type: ignore[no-untyped-call]
        for layer in layers:
            if type(layer) is Linear:
                x = _affine(x, layer.may_round, **cast("Any", layer._parameters))
            else:
                x = x.relu_() if type(layer) is nn.ReLU and layer.inplace else layer(x)
        return x


def hidden_layers(
    sizes: Sequence[int], activations: Sequence[Activation], *, layer_norm: bool = False
) -> list[nn.Module]:
    """From each size to the next, a dense layer and an activation. The last activation repeats."""
    count = sum(inputs * outputs for inputs, outputs in pairwise(sizes))
    require_weights(count, f"learner.hidden, or whichever setting gives a width of {max(sizes):,}")
    layers: list[nn.Module] = []
    for index, (inputs, outputs) in enumerate(pairwise(sizes)):
        layers.append(linear := Linear(inputs, outputs))
        linear.may_round = index > 0
        layers += [nn.LayerNorm(outputs)] if layer_norm else []
        layers.append(_ACTIVATIONS[activations[min(index, len(activations) - 1)]]())
    return layers


def mlp(sizes: Sequence[int], activation: Activation = "relu", gain: float = 1.0) -> nn.Sequential:
    """Build an MLP with these layer sizes. With a small `gain`, its outputs start near zero."""
    return Stack(*hidden_layers(sizes[:-1], [activation]), Linear(sizes[-2], sizes[-1], gain))
