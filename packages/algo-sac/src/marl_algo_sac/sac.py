"""Soft actor-critic (Haarnoja et al., arXiv:1812.05905)."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from marl_algo_common import (
    ActionScale,
    Adam,
    Inputs,
    Measured,
    OffPolicyLearner,
    TrainedNetwork,
    UpdateSchedule,
    squared_loss,
    squashed_sample,
    td_target,
)
from marl_algo_sac import losses
from marl_algo_sac.config import SacSettings
from marl_algo_sac.networks import SacModel
from marl_core import Array, Buffer, Context, EnvSpec, Needs, Observation, Policy, Transitions

_QUICK = {
    "hidden": [32, 32],
    "batch_size": 32,
    "warmup_steps": 20,
    "learning_rate": 3e-3,
    "discount": 0.5,
}


class Sac(OffPolicyLearner[SacSettings, SacModel]):
    """Soft actor-critic (Haarnoja et al., 2018), with twin critics and a tuned temperature.

    To change an equation, override `td_target`, `critic_loss` or `actor_loss`.
    """

    Settings: ClassVar[type] = SacSettings
    needs = Needs(actions="continuous", team="single", images=True, batches="transitions")
    adapter = "joint"
    defaults: ClassVar[dict[str, Any]] = {"buffer": {"name": "replay"}}

    check_settings: ClassVar[tuple[dict[str, Any], ...]] = (
        _QUICK,
        _QUICK
        | {
            "updates_per_step": 0.7,
            "actor_interval": 2,
            "auto_temperature": False,
            "temperature": 0.05,
        },
    )
    # With slow targets, the actor settles on the quick reward before the later one shows.
    check_bootstrap: ClassVar[dict[str, Any]] = {
        "learner.target_rate": 0.2,
        "learner.warmup_steps": 100,
    }

    def __init__(self, settings: SacSettings, context: Context, buffer: Buffer) -> None:
        super().__init__(settings, context, buffer, followed="critics")
        model, rate = self.model, settings.learning_rate
        self.optimisers["critic"] = Adam(model.critics.parameters(), rate)
        self.optimisers["actor"] = Adam([*model.actor.parameters(), model.log_temperature], rate)
        self.scale = ActionScale(context.spec)
        self._unweighted = self.tensor(np.ones(model.outputs, np.float32))

    @classmethod
    def build_model(cls, settings: SacSettings, spec: EnvSpec) -> SacModel:
        return SacModel(settings, spec)

    def build_schedule(self) -> UpdateSchedule:
        own = self.settings
        first = min(own.batch_size, own.warmup_steps) if own.early_updates else own.warmup_steps
        return UpdateSchedule(first, own.updates_per_step)

    def explore(self, observation: Observation) -> Array:
        action, _ = self.model.draw(self.model.inputs(observation), None, self.rng)
        return self.scale.to_env(action.cpu().numpy())

    def learn(self, batch: Transitions) -> Measured:
        inputs = self.model.inputs(batch.observation)
        with torch.no_grad():
            target = self.td_target(batch)
        values = self.model.critics(inputs, self.tensor(self.scale.to_unit(batch.action)))
        loss = self.critic_loss(values, target, self.tensor(batch.weights))
        self.optimisers["critic"].minimise(loss)
        errors = values.detach() - target[:, None]
        if self.prioritises:
            self.buffer.prioritise(batch.keys, errors.abs().mean(dim=1).cpu().numpy())
        first, second = errors.square().mean(dim=0).unbind()
        stats = {
            "loss/critic": loss,
            "loss/critic_1": first,
            "loss/critic_2": second,
            "sac/q": values.detach().mean(),
        }
        return stats | self._update_actor(inputs) if self.actor_is_due else stats

    def td_target(self, batch: Transitions) -> Tensor:
        """y = r + γ (min Q′(s′, a′) − α L′), with a′ drawn from the policy: [steps]."""
        inputs = self.model.inputs(batch.next_observation)
        actions, log_density = self.sample(inputs)
        successors = self.target_network.network.successors(batch, inputs, actions, self.progress)
        value = self.next_value(successors)[:, 0] - self.model.log_temperature.exp() * log_density
        reward, continues = self.tensor(batch.reward), self.tensor(~batch.terminated)
        return td_target(reward, continues, value, self.settings.discount)

    def critic_loss(self, values: Tensor, target: Tensor, weights: Tensor) -> Tensor:
        """The critics' values are [steps, 2]; the target and importance weights are [steps]."""
        return squared_loss(values, target, weights)

    def actor_loss(self, values: Tensor, log_density: Tensor, temperature: Tensor) -> Tensor:
        """The values, [steps, 2], are of actions just drawn, whose log-density is [steps]."""
        return losses.actor_loss(values, log_density, temperature)

    def _update_actor(self, inputs: Inputs) -> dict[str, Tensor]:
        """The actor and the temperature take a step, and the targets follow the critics."""
        model, temperature = self.model, self.model.log_temperature.detach().exp()
        actions, log_density = self.sample(inputs)
        with self.optimisers["critic"].frozen():
            values = model.critics(inputs, actions)
        total = loss = self.actor_loss(values, log_density, temperature)
        stats = {}
        if self.settings.auto_temperature:  # the two losses share no weights, so one step serves
            tuning = losses.temperature_loss(model.log_temperature, log_density, model.outputs)
            total, stats["loss/temperature"] = loss + tuning, tuning
        self.optimisers["actor"].minimise(total)
        self.target_network.follow(self.settings.target_rate)
        return stats | {
            "loss/actor": loss,
            "sac/entropy": -log_density.detach().mean(),
            "sac/temperature": temperature,
        }

    def sample(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Actions [rows, dimensions] in [−1, 1] that carry gradients, and their L, [rows]."""
        mean, log_std = self.model.distribution(inputs)
        weights = self.entropy.weights if self.entropy else self._unweighted
        return squashed_sample(mean, log_std, self._noise(mean), weights)

    def _noise(self, like: Tensor) -> Tensor:
        """From NumPy, so that every device draws the same."""
        return self.tensor(self.rng.standard_normal(like.shape, np.float32))

    def trained_networks(self) -> list[TrainedNetwork]:
        actor = TrainedNetwork(
            self.model.actor, self.optimisers["actor"], acts=True, output_heads=2
        )
        twins = zip(self.model.critics, self.target_network.network, strict=True)
        return [
            actor,
            *(TrainedNetwork(q, self.optimisers["critic"], target) for q, target in twins),
        ]

    def adopt(self, policy: Policy) -> None:
        """Take the actor, the critics and, unless it is fixed here, the temperature."""
        super().adopt(policy)
        if not self.settings.auto_temperature:
            self.model.log_temperature.data.fill_(math.log(self.settings.temperature))
