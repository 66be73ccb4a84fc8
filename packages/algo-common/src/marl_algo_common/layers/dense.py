"""Stacks of dense layers."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Literal, cast

from torch import Tensor, nn

from marl_algo_common.layers.arithmetic import goes_to_kernels
from marl_algo_common.layers.compiled_mlp import StandIn
from marl_algo_common.layers.linear import Linear, affine
from marl_algo_common.memory_estimates import require_weights

Activation = Literal["relu", "elu", "tanh"]
"""The name of a hidden layer's activation function."""
_ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": partial(nn.ReLU, inplace=True),
    "elu": partial(nn.ELU, inplace=True),
    "tanh": nn.Tanh,
}


def have_hooks(modules: Iterable[nn.Module]) -> bool:
    """Whether any has one, and so must be called."""
    return any(m._forward_hooks or m._forward_pre_hooks or m._backward_hooks for m in modules)


class Stack(nn.Sequential):
    """`nn.Sequential`, less the cost of calling each layer as a module, unless it has a hook.

    While a learner asks for it, the layers up to the last dense one run as a `CompiledMlp`.
    """

    def __init__(self, *layers: Any) -> None:
        super().__init__(*layers)
        self._stand_in = StandIn()

    def forward(self, x: Tensor) -> Tensor:
        layers: list[Any] = list(self._modules.values())
        if have_hooks(layers):
            return cast("Tensor", super().forward(x))  # type: ignore[no-untyped-call]
        if goes_to_kernels(x):
            end = max((n + 1 for n, one in enumerate(layers) if type(one) is Linear), default=0)
            if compiled := self._stand_in.of(layers[:end], x):
                x, layers = compiled(x), layers[end:]
        for layer in layers:
            if type(layer) is Linear:
                x = affine(x, layer.may_round, **cast("Any", layer._parameters))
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
