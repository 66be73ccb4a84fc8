"""Acting with a trained model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from marl_algo_common.action_scale import ActionScale
from marl_algo_common.equations.masks import masked
from marl_algo_common.models.model import Model
from marl_algo_common.saving import module_state
from marl_core import Array, EnvSpec, Observation, State, UsageError


class ModelPolicy:
    """What every kind of policy has."""

    def __init__(self, model: Model, spec: EnvSpec | None = None) -> None:
        """Continuous actions need the `spec`, for their units."""
        self.model, self.memory_size = model, model.memory_size
        self._spec = spec

    def sampling(self) -> "SamplingPolicy":
        if not hasattr(self.model, "draw"):
            raise UsageError("This policy is deterministic, so it has no actions to sample.")
        return SamplingPolicy(self.model, self._spec)

    def output(
        self,
        features: Tensor,
        memory: Tensor | None = None,
        mask: Tensor | None = None,
        images: Mapping[str, Tensor] | None = None,
    ) -> Tensor | tuple[Tensor, Tensor]:
        """For export: the model's output [rows, outputs] and, if given a memory, the next one."""
        model = self.model
        inputs = model.inputs_from(features, images or {})
        if memory is None:
            return model.step(inputs, features[:, :0])[0]
        output, memory = model.step(inputs, memory)
        if model.discrete:
            memory = model.remember(memory, masked(output, mask).argmax(dim=1))
        return output, memory

    def state(self) -> State:
        return module_state(self.model)


class GreedyPolicy(ModelPolicy):
    """A policy for discrete actions, in which each agent plays its best legal action."""

    @torch.no_grad()
    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        model, inputs = self.model, self.model.inputs(observation)
        scores, kept = model.step(inputs, model.tensor(memory))
        actions = model.legal_scores(scores, inputs.mask).argmax(dim=-1)
        return actions.cpu().numpy(), model.remember(kept, actions).cpu().numpy()


class ContinuousPolicy(ModelPolicy):
    """A policy for continuous actions: the model's output, in the environment's units."""

    def __init__(self, model: Model, spec: EnvSpec) -> None:
        super().__init__(model, spec)
        self._scale = ActionScale(spec)

    @torch.no_grad()
    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        unit, kept = self.model.step(self.model.inputs(observation), self.model.tensor(memory))
        return self._scale.to_env(unit.cpu().numpy()), kept.cpu().numpy()


class SamplingPolicy(ModelPolicy):
    """For a model whose `draw(inputs, memory, rng)` gives actions as in training, and memory."""

    @torch.no_grad()
    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        model: Any = self.model
        drawn, kept = (
            x.cpu().numpy()
            for x in model.draw(model.inputs(observation), model.tensor(memory), rng)
        )
        return (ActionScale(self._spec).to_env(drawn) if self._spec else drawn), kept


class QPolicy(GreedyPolicy):
    """A greedy policy whose model also has `predict`, so that its Q bias is measured."""

    def __init__(self, model: Model, discount: float) -> None:
        super().__init__(model)
        self.discount = discount
        self._model: Any = model

    @torch.no_grad()
    def predict(self, observation: Observation, memory: Array) -> Array:
        values: Tensor = self._model.predict(observation, self.model.tensor(memory))
        return values.cpu().numpy()
