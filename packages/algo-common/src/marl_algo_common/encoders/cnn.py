"""The encoder `cnn`."""

import math
from typing import Any, cast

import torch
from attrs import frozen
from attrs.validators import ge
from torch import Tensor, nn

from marl_algo_common.encoders.inputs import Inputs, InputSpec
from marl_algo_common.layers.dense import hidden_layers
from marl_algo_common.memory_estimates import require_weights
from marl_algo_common.settings import WIDTHS
from marl_core import UsageError, setting

_LEAST_LARGE_SIDE = 36  # the smallest that the Nature network's kernels fit
_LARGE = {"channels": (32, 64, 64), "kernels": (8, 4, 3), "strides": (4, 2, 1), "width": 512}
_SMALL = {"channels": (16, 32), "kernels": (3, 3), "strides": (1, 1), "width": 128}


class Cnn(nn.Module):
    """The encoder `cnn`, for observations with images.

    Convolutions and one dense layer for each image. Any vector then joins them in an MLP.

    By default a large image gets the network of Mnih et al. (Nature, 2015), and one with a side
    under 36 pixels gets two 3 × 3 layers.
    """

    check_envs = ({"pixels": True, "agents": 2},)

    @frozen(kw_only=True)
    class Settings:
        channels: tuple[int, ...] | None = setting(
            None, "Output channels of each convolution; unset suits the image's size.", *WIDTHS
        )
        kernels: tuple[int, ...] | None = setting(
            None, "Kernel size of each convolution; with `channels`, it is 3 by default.", *WIDTHS
        )
        strides: tuple[int, ...] | None = setting(
            None, "Stride of each convolution; with `channels`, it is 1 by default.", *WIDTHS
        )
        width: int | None = setting(
            None,
            "Width of the dense layer after the convolutions; unset suits the image's size.",
            ge(1),
            known_as="features_dim",
        )

    def __init__(self, settings: Settings, spec: InputSpec) -> None:
        super().__init__()
        if not (shapes := spec.image_shapes):
            raise UsageError("The encoder 'cnn' needs images, and none reaches it. Use 'mlp'.")
        towers = [_tower(settings, *shape) for shape in shapes.values()]
        self.names, self.towers = list(shapes), nn.ModuleList(tower for tower, _ in towers)
        sizes = (sum(width for _, width in towers) + spec.vector_size, *spec.hidden)
        self.layers = nn.Sequential(
            *hidden_layers(sizes, spec.activations) if spec.vector_size else ()
        )

    def forward(self, inputs: Inputs) -> Tensor:
        seen = [
            tower(inputs.image(name)) for name, tower in zip(self.names, self.towers, strict=True)
        ]
        embedding: Tensor = self.layers(torch.cat([*seen, inputs.vector], dim=1))
        return embedding


def _tower(settings: Cnn.Settings, depth: int, *sides: int) -> tuple[nn.Sequential, int]:
    """The layers for one image, and the width of their output."""
    usual_plan: Any = _LARGE if min(sides) >= _LEAST_LARGE_SIDE else _SMALL
    channels, width = (
        settings.channels or usual_plan["channels"],
        settings.width or usual_plan["width"],
    )
    kernels = settings.kernels or (
        (3,) * len(channels) if settings.channels else usual_plan["kernels"]
    )
    strides = settings.strides or (
        (1,) * len(channels) if settings.channels else usual_plan["strides"]
    )
    if not len(channels) == len(kernels) == len(strides):
        raise UsageError("The encoder 'cnn' needs as many `kernels` and `strides` as `channels`.")
    layers: list[nn.Module] = []
    for outputs, kernel, stride in zip(channels, kernels, strides, strict=True):
        fitted = min(kernel, sides[0]), min(kernel, sides[1])
        sides = tuple((side - size) // stride + 1 for side, size in zip(sides, fitted, strict=True))
        require_weights(depth * outputs * kernel**2, "learner.encoder.channels")
        convolution = nn.Conv2d(depth, outputs, fitted, stride)
        nn.init.orthogonal_(convolution.weight, math.sqrt(2))
        nn.init.zeros_(cast("Tensor", convolution.bias))
        layers += [convolution, nn.ReLU(inplace=True)]
        depth = outputs
    dense_layer = hidden_layers((depth * math.prod(sides), width), ["relu"])
    return nn.Sequential(*layers, nn.Flatten(), *dense_layer), width
