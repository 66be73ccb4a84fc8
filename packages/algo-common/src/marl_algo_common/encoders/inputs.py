"""What an encoder is told when it is built, and what it is given at each step."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from attrs import define, evolve, frozen
from torch import Tensor

from marl_algo_common.layers.dense import Activation
from marl_core import EnvSpec, Part
from marl_core.toolkit import feature_slices


@frozen(kw_only=True)
class InputSpec:
    """The sizes of an encoder's inputs, which it is told when it is built.

    An encoder is an `nn.Module` that is built as `cls(settings, spec)`.

    Its `forward(inputs)` gives an embedding, [rows, any width]. One with a `memory_size` has
    `forward(inputs, memory)`, and also gives the next memory, [rows, memory_size].
    """

    vector_size: int  # of `Inputs.vector`
    feature_size: int  # of `Inputs.features`
    parts: Mapping[str, Part]  # of the observation, by name
    edge_features: int | None = None  # None where there are no edges
    hidden: tuple[int, ...] = (64, 64)  # the widths that the learner's settings ask for
    activations: tuple[Activation, ...] = ("relu",)  # the learner's; the last repeats
    layer_norm: bool = False  # whether the learner wants it

    @classmethod
    def of(cls, spec: EnvSpec, hidden: Sequence[int], *activations: Activation) -> "InputSpec":
        (size,) = spec.observation.shape
        return cls(
            vector_size=size,
            feature_size=size,
            parts=layout_of(spec),
            edge_features=spec.edge_features,
            hidden=tuple(hidden),
            activations=activations or ("relu",),
        )

    @property
    def size(self) -> int:
        """The width of `Inputs.flat`."""
        return self.vector_size + sum(part.size for part in self.parts.values() if part.image)

    @property
    def image_shapes(self) -> dict[str, tuple[int, ...]]:
        """Each image's channels, height and width, as `Inputs.image` gives it."""
        images = {name: part for name, part in self.parts.items() if part.image}
        return {
            name: tuple(_channels_first(torch.empty(1, *part.shape, device="meta")).shape[1:])
            for name, part in images.items()
        }

    def widened(self, extra: int) -> "InputSpec":
        """For inputs to whose vector so many numbers are appended."""
        return evolve(self, vector_size=self.vector_size + extra)


@define(eq=False)
class Inputs:
    """What an encoder is given: a table as tensors, with one row for each agent."""

    # [rows, vector_size] float32: the features, standardised if the learner does that, and then
    # whatever the learner appends, such as a critic's action or an agent's identity.
    vector: Tensor
    features: Tensor  # [rows, feature_size], as they were observed
    images: Mapping[str, Tensor]  # each [rows, ...], in its own shape and type
    layout: Mapping[str, Part]
    edges: Tensor | None = None  # [edges, 2] int64: the sender's row, and the receiver's
    edge_features: Tensor | None = None  # [edges, edge features]
    mask: Tensor | None = None  # [rows, actions] bool
    state: Tensor | None = None  # [copies, state features], for a central critic

    @property
    def flat(self) -> Tensor:
        """[rows, size]: everything but edges as one vector, with pixels between 0 and 1."""
        if not self.images:
            return self.vector
        return torch.cat([self.vector, *(self.image(name).flatten(1) for name in self.images)], 1)

    @property
    def parts(self) -> dict[str, Tensor]:
        """The observation's parts by name, each [rows, ...] as the task gave it.

        Real numbers are float32, and choices are int64 indices from 0. A plain vector or a lone
        image is named "observation".
        """
        parts = dict(self.images)
        for name, columns in feature_slices(self.layout).items():
            part, values = self.layout[name], self.features[:, columns]
            if part.choices:
                values = torch.stack(
                    [x.argmax(dim=1) for x in values.split_with_sizes(part.choices, 1)], 1
                )
            elif np.dtype(part.dtype).kind != "f":
                values = values.to(getattr(torch, part.dtype))
            parts[name] = values.reshape(-1, *part.shape)
        return parts

    def image(self, name: str) -> Tensor:
        """[rows, channels, height, width] float32, divided by its brightest value."""
        return _channels_first(self.images[name]).float() / self.layout[name].high

    def appended(self, *more: Tensor) -> "Inputs":
        """With those, each [rows, any width], at the end of the vector."""
        vector = torch.cat([self.vector, *more], dim=1)
        return Inputs(
            vector, self.features, self.images, self.layout, self.edges, self.edge_features
        )

    def take(self, rows: Tensor | slice) -> "Inputs":
        """Some rows of inputs that have no edges."""
        images = {name: image[rows] for name, image in self.images.items()}
        return Inputs(self.vector[rows], self.features[rows], images, self.layout)

    def repeated(self, times: int) -> "Inputs":
        """Each row so many times over."""
        if times == 1:
            return self
        rows = torch.arange(len(self.vector), device=self.vector.device)
        return self.take(rows.repeat_interleave(times))


def layout_of(spec: EnvSpec) -> dict[str, Part]:
    """The spec's parts. Where they don't add up to the features, those count as one."""
    described = sum(part.size for part in spec.parts.values() if not part.image)
    if spec.parts and described == spec.observation.shape[0]:
        return dict(spec.parts)
    return {"observation": Part(shape=spec.observation.shape)} | spec.images


def _channels_first(images: Tensor) -> Tensor:
    """Of an image's last three axes, the channels' is the one unlike the others, or the smaller."""
    if images.dim() == 3:
        return images[:, None]
    first, middle, last = images.shape[-3:]
    if first == middle or (middle != last and last <= first):
        images = images.movedim(-1, -3)
    return images.flatten(1, -3)  # stacked frames are more channels
