"""All of a learner's networks, which is what a policy file holds."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import MultiDiscrete
from torch import Tensor, nn

from marl_algo_common.encoders.inputs import Inputs, layout_of
from marl_algo_common.encoders.mlp import Mlp
from marl_algo_common.equations.masks import ILLEGAL, masked
from marl_algo_common.layers.normaliser import Normaliser
from marl_core import Array, Choice, EnvSpec, Observation
from marl_core.toolkit import Ranks


class Model(nn.Module):
    """The base class of a learner's networks, which also makes tensors of tables.

    A subclass adds its networks, and a `forward(inputs)` that gives [rows, outputs].

    Those are scores of discrete actions, or continuous actions in [−1, 1]. `scales` may have a
    normaliser for "features", "edge_features" and the shared array "state". The last two are
    read only if they have one.
    """

    memory_size = 0
    scaled: Tensor  # whether the normalisers have been fitted

    def __init__(self, spec: EnvSpec, scales: Mapping[str, Normaliser] | None = None) -> None:
        super().__init__()
        self.team, self.layout = spec.team or 1, layout_of(spec)
        self.discrete, self.choice_counts = bool(spec.choice_counts), spec.choice_counts
        self.has_action_parts = isinstance(spec.action, MultiDiscrete)
        self.outputs = action_size(spec)
        self.scales = nn.ModuleDict(scales)
        self._scales = dict(scales or {})  # quicker to reach
        # By `id`, arrays of the batch in use that the device holds already, each with its tensor.
        self.resident: dict[int, tuple[Array, Tensor]] = {}
        self.register_buffer("scaled", torch.tensor(False))

    def tensor(self, array: Array) -> Tensor:
        """On the model's device. On the CPU it shares the array's memory."""
        anchor: Any = self._buffers["scaled"]
        if anchor.is_cpu:
            return torch.from_numpy(array)
        held = self.resident.get(id(array))
        return held[1] if held else torch.from_numpy(array).to(anchor.device)

    def inputs(self, table: Observation) -> Inputs:
        tensor, scales = self.tensor, self._scales
        images = {name: tensor(image) for name, image in table.images.items()}
        inputs = self.inputs_from(tensor(table.features), images)
        if table.mask is not None:
            inputs.mask = tensor(table.mask)
        if "state" in scales:
            inputs.state = scales["state"](tensor(table.shared["state"]).flatten(1))
        if "edge_features" in scales and not (table.edges is None or table.edge_features is None):
            inputs.edges = tensor(table.edges).long()
            inputs.edge_features = scales["edge_features"](tensor(table.edge_features))
        return inputs

    def inputs_from(self, features: Tensor, images: Mapping[str, Tensor]) -> Inputs:
        scale = self._scales.get("features")
        return Inputs(features if scale is None else scale(features), features, images, self.layout)

    def identities(self, inputs: Inputs) -> Tensor:
        """[rows, agents]: which of a fixed team's agents each row is, one-hot."""
        rows, device = inputs.vector.shape[0], inputs.vector.device
        make = _identities.__wrapped__ if torch.compiler.is_exporting() else _identities
        return make(self.team, rows, device)

    def step(self, inputs: Inputs, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The output and the next memory. A model that has memory overrides it."""
        return self(inputs), memory

    def legal_scores(self, scores: Tensor, mask: Tensor | None) -> Tensor:
        """[rows, actions] with the illegal made the worst, or [rows, parts, most choices]."""
        scores = masked(scores, mask)
        if not self.has_action_parts:
            return scores
        if len(set(self.choice_counts)) == 1:
            return scores.view(-1, len(self.choice_counts), self.choice_counts[0])
        most, parts = max(self.choice_counts), scores.split_with_sizes(self.choice_counts, dim=1)
        return torch.stack(
            [nn.functional.pad(x, (0, most - x.shape[1]), value=ILLEGAL) for x in parts], 1
        )

    def remember(self, memory: Tensor, actions: Tensor) -> Tensor:
        """The memory from `step`, once discrete actions have been chosen."""
        return memory

    def observe_scales(self, table: Observation) -> None:
        """Count a table toward what the normalisers use after `commit_scales`."""
        for name, scale in self._scales.items():
            if name == "features":
                scale.observe(table.features[table.acting] if scale.agents == 1 else table.features)
            else:
                scale.observe(
                    np.asarray({"edge_features": table.edge_features, **table.shared}[name])
                )

    def commit_scales(self, sample: Array | None = None, ranks: Ranks | None = None) -> None:
        """With a sample of features, correlated ones also share their weight."""
        for name, scale in self._scales.items():
            scale.commit(sample if name == "features" else None, ranks)
        self.scaled.fill_(True)


@lru_cache(maxsize=8)
def _identities(team: int, rows: int, device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        return torch.eye(team, device=device).repeat(rows // team, 1)


def action_size(spec: EnvSpec) -> int:
    """The number of discrete choices in all parts, or of a continuous action's dimensions."""
    return sum(spec.choice_counts) or math.prod(spec.action.shape or ())


def normalisers(spec: EnvSpec, encoder: Choice, clip: float | None = 10.0) -> dict[str, Normaliser]:
    """Build a `Normaliser` for the features and, unless the encoder is an `mlp`, for edges."""
    sizes = {"features": spec.observation.shape[0]}
    if spec.edge_features is not None and encoder.cls is not Mlp:
        sizes["edge_features"] = spec.edge_features
    return {name: Normaliser(size, clip=clip) for name, size in sizes.items()}
