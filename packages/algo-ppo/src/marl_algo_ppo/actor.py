"""From a table to a network's standardised inputs."""

import math

import numpy as np
import torch
from attrs import frozen
from gymnasium.spaces import Discrete
from torch import Tensor, nn

from marl_algo_ppo.normaliser import Normaliser
from marl_core import Array, EnvSpec, Observation


@frozen(kw_only=True)
class Inputs:
    """A table as tensors, with its features standardised."""

    features: Tensor  # [rows, features]
    mask: Tensor | None = None  # [rows, actions]
    state: Tensor | None = None  # [copies, state features]
    edges: Tensor | None = None  # [edges, 2]
    edge_features: Tensor | None = None  # [edges, edge features]


class Actor(nn.Module):
    """All that a policy needs of a network. A subclass supplies `actor_output`."""

    scaled: Tensor  # whether the scales have been set

    def __init__(self, spec: EnvSpec, *, state: bool = False, edges: bool = False) -> None:
        """`state` and `edges` say which of those the subclass reads."""
        super().__init__()
        self.team = spec.team or 1
        self.discrete = isinstance(spec.action, Discrete)
        self.outputs = (
            int(spec.action.n) if isinstance(spec.action, Discrete) else spec.action.shape[0]
        )
        sizes = {"features": spec.observation.shape[0]}
        if state:
            sizes["state"] = math.prod(filter(None, spec.shared["state"]))
        if edges:
            sizes["edge_features"] = spec.edge_features or 0
        self.sizes = sizes
        self.scales = nn.ModuleDict({name: Normaliser(size) for name, size in sizes.items()})
        self.register_buffer("scaled", torch.tensor(False))

    def actor_output(self, inputs: Inputs) -> Tensor:
        """Logits, or means in [−1, 1]: [rows, outputs]."""
        raise NotImplementedError

    def thinned(self, inputs: Inputs, rng: np.random.Generator) -> Inputs:
        """What a gradient step sees. A subclass may drop parts at random."""
        return inputs

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.scaled.device)

    def raw(self, observation: Observation) -> dict[str, Tensor]:
        """The arrays that are standardised, each [count, size]."""
        arrays = {
            "features": observation.features,
            "edge_features": observation.edge_features,
            **observation.shared,
        }
        return {
            name: self.tensor(np.asarray(arrays[name]).reshape(-1, size))
            for name, size in self.sizes.items()
        }

    def inputs(self, observation: Observation) -> Inputs:
        scaled = {name: self.scales[name](x) for name, x in self.raw(observation).items()}
        edges = observation.edges if "edge_features" in scaled else None
        return Inputs(
            features=scaled["features"],
            mask=None if observation.mask is None else self.tensor(observation.mask),
            state=scaled.get("state"),
            edges=None if edges is None else self.tensor(edges),
            edge_features=scaled.get("edge_features"),
        )

    def absorb(self, observation: Observation) -> None:
        """Count a table toward the scales that the next `commit` sets."""
        for name, x in self.raw(observation).items():
            scale = self.scales[name]
            assert isinstance(scale, Normaliser)
            scale.absorb(x[self.tensor(observation.acting)] if name == "features" else x)

    def commit(self) -> None:
        for module in self.modules():
            if isinstance(module, Normaliser):
                module.commit()
        self.scaled.fill_(True)
