"""Double DQN (van Hasselt et al., arXiv:1509.06461), for one agent."""

import copy

import numpy as np
import torch

from marl_algo_comaddpg import losses
from marl_algo_comaddpg.config import DqnSettings
from marl_algo_comaddpg.networks import QNetwork
from marl_algo_comaddpg.policy import GreedyPolicy
from marl_algo_comaddpg.replaying import Replaying
from marl_algo_common import Adam, double_q, linear, prepare_torch, restore_module, soft_update
from marl_core import (
    Array,
    Buffer,
    Context,
    Needs,
    Observation,
    State,
    Stats,
    Transitions,
    random_actions,
)


class Dqn(Replaying[QNetwork]):
    Settings = DqnSettings
    needs = Needs(actions="discrete", team="single", batches="transitions")
    check_settings = (
        {
            "hidden": [16],
            "batch_size": 32,
            "warmup_steps": 20,
            "updates_per_step": 0.3,
            "discount": 0.2,
            "learning_rate": 0.01,
        },
    )

    def __init__(self, settings: DqnSettings, context: Context, buffer: Buffer) -> None:
        super().__init__(settings, context, buffer, QNetwork(settings, context.spec, context.seed))
        self._settings = settings
        self._optimisers["q"] = Adam(self._online.parameters(), settings.learning_rate)

    def act(self, observation: Observation) -> Array:
        greedy, _ = GreedyPolicy(self._online, self._settings.discount).act(
            observation, np.zeros(0), self._rng
        )
        chance = (
            1 if self._plays_at_random else linear(*self._settings.exploration, 2 * self._progress)
        )
        explores = self._rng.random(len(greedy)) < chance
        return np.where(
            explores, random_actions(self._context.spec, observation, self._rng), greedy
        )

    def learn(self, batch: Transitions) -> Stats:
        settings, tensor, after = self._settings, self._tensor, batch.next_observation
        with torch.no_grad():
            features = tensor(after.features)
            mask = None if after.mask is None else tensor(after.mask)
            next_value = double_q(self._online(features), self._target(features), mask)
        target = losses.td_target(
            tensor(batch.reward), tensor(~batch.terminated), next_value, settings.discount
        )
        q = self._online(tensor(batch.observation.features)).gather(
            1, tensor(batch.action[:, None])
        )
        error = q[:, 0] - target
        loss = losses.critic_loss(error, tensor(batch.weights))
        self._optimisers["q"].descend([loss])
        soft_update(
            [*self._target.parameters()], [*self._online.parameters()], settings.target_rate
        )
        self._buffer.prioritise(batch.keys, error.detach().abs().cpu().numpy())
        return {"loss/q": loss.item(), "dqn/q": q.detach().mean().item()}

    def policy(self) -> GreedyPolicy:
        return GreedyPolicy(copy.deepcopy(self._online), self._settings.discount)

    @staticmethod
    def load_policy(settings: DqnSettings, context: Context, state: State) -> GreedyPolicy:
        model = QNetwork(settings, context.spec, context.seed)
        restore_module(model, state)
        return GreedyPolicy(model.to(prepare_torch(context)), settings.discount)
