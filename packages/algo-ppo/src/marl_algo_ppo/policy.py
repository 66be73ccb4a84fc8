"""Acting with a trained model."""

import numpy as np
import torch
from torch import Tensor

from marl_algo_common import ActionScale, module_state
from marl_algo_ppo.actor import Actor, Inputs
from marl_algo_ppo.losses import masked_log_probabilities
from marl_core import Array, EnvSpec, Observation, State


class PpoPolicy:
    """Plays the likeliest legal action, or the mean."""

    memory_size = 0

    def __init__(self, model: Actor, spec: EnvSpec) -> None:
        self.model = model
        self._scale = None if model.discrete else ActionScale(spec)

    @torch.no_grad()
    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        inputs = self.model.inputs(observation)
        output = self.model.actor_output(inputs)
        if self._scale:
            return self._scale.to_env(output.cpu().numpy()), memory
        return masked_log_probabilities(output, inputs.mask).argmax(dim=1).cpu().numpy(), memory

    def output(self, features: Tensor) -> Tensor:
        scaled = self.model.scales["features"](features)
        return self.model.actor_output(Inputs(features=scaled))

    def state(self) -> State:
        return module_state(self.model)
