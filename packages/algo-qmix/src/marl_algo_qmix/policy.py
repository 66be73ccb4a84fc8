"""Acting with trained utilities."""

import numpy as np
import torch
from torch import Tensor

from marl_algo_common import masked, module_state
from marl_algo_qmix.config import ValueSettings
from marl_algo_qmix.networks import Mixer, Model
from marl_algo_qmix.tables import features_of, legal_of, state_of
from marl_core import Array, Observation, State


class ValuePolicy:
    """Each agent plays its best legal action. Only `predict` reads the state."""

    def __init__(self, model: Model, settings: ValueSettings) -> None:
        self.model, self.discount = model, settings.discount
        # Without a mixer, each living agent predicts the team's reward, unless it has its own.
        self._each_predicts = type(model.mixer) is Mixer and settings.team_reward != "own"
        self.memory_size = model.agents.hidden_size + model.agents.recalled

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.model.reward_unit.device)

    def _utilities(self, observation: Observation, memory: Array) -> tuple[Tensor, Tensor, Array]:
        agents = self.model.agents
        legal = legal_of(observation, agents.actions)
        utilities, hidden = agents.step(
            self._tensor(features_of(observation)), self._tensor(memory)
        )
        return masked(utilities, self._tensor(legal)), hidden, legal

    @torch.no_grad()
    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator, chance: float = 0.0
    ) -> tuple[Array, Array]:
        """With that `chance`, an agent plays any legal action."""
        utilities, hidden, legal = self._utilities(observation, memory)
        actions = utilities.argmax(dim=1).cpu().numpy()
        if chance:
            drawn = np.where(legal, rng.random(legal.shape), -1).argmax(axis=1)
            actions = np.where(rng.random(len(drawn)) < chance, drawn, actions)
        return actions, self.model.agents.remember(hidden, self._tensor(actions)).cpu().numpy()

    @torch.no_grad()
    def predict(self, observation: Observation, memory: Array) -> Array:
        active = self._tensor(observation.active).view(len(observation.running), 1, -1)
        best = self._utilities(observation, memory)[0].amax(dim=1).view(active.shape) * active
        values = self.model.mixer.at(self._tensor(state_of(observation)))(best).mean(dim=(1, 2))
        if self._each_predicts:
            values = best.sum(dim=(1, 2)) / active.sum(dim=(1, 2)).clamp(min=1)
        return (values * self.model.reward_unit).cpu().numpy()

    def output(
        self, features: Tensor, memory: Tensor | None = None, mask: Tensor | None = None
    ) -> Tensor | tuple[Tensor, Tensor]:
        agents = self.model.agents
        if memory is None:
            return agents.step(features, features[:, :0])[0]
        utilities, hidden = agents.step(features, memory)
        return utilities, agents.remember(hidden, masked(utilities, mask).argmax(dim=1))

    def state(self) -> State:
        return module_state(self.model)
