"""The encoder `mlp`."""

from typing import Any

from attrs import frozen
from torch import Tensor, nn

from marl_algo_common.encoders.inputs import Inputs, InputSpec
from marl_algo_common.layers.dense import Activation, Stack, hidden_layers
from marl_core import setting


class Mlp(nn.Module):
    """The encoder `mlp`: dense layers, whose widths are the learner's `hidden`."""

    check_settings: tuple[dict[str, Any], ...] = ({}, {"layer_norm": True, "activation": "elu"})

    @frozen(kw_only=True)
    class Settings:
        layer_norm: bool | None = setting(
            None,
            "Apply LayerNorm before each activation; unset means only under dqn.",
            known_as="layernorm",
        )
        activation: Activation | None = setting(
            None,
            "Activation function of every layer; unset means the learner's own.",
            known_as="activation_fn",
        )

    def __init__(self, settings: Settings, spec: InputSpec) -> None:
        super().__init__()
        activations = (settings.activation,) if settings.activation else spec.activations
        layer_norm = spec.layer_norm if settings.layer_norm is None else settings.layer_norm
        self.layers = Stack(
            *hidden_layers((spec.size, *spec.hidden), activations, layer_norm=layer_norm)
        )

    def forward(self, inputs: Inputs) -> Tensor:
        embedding: Tensor = self.layers(inputs.flat)
        return embedding
