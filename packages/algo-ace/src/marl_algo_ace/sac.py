"""Soft actor-critic (Haarnoja et al., 2018)."""

import copy
import logging
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from marl_algo_ace import losses
from marl_algo_ace.config import SacSettings
from marl_algo_ace.networks import Networks, sizes
from marl_algo_ace.policy import SacPolicy
from marl_algo_common import (
    ActionScale,
    Adam,
    Pace,
    Saved,
    module_state,
    prepare_torch,
    require_update,
    restore_module,
    soft_update,
)
from marl_core import (
    Array,
    Buffer,
    Context,
    Needs,
    Observation,
    Policy,
    State,
    Stats,
    Transition,
    Transitions,
    UsageError,
    random_actions,
)
from marl_core.toolkit import Means

log = logging.getLogger(__name__)

QUICK = {
    "hidden": [32, 32],
    "batch_size": 32,
    "warmup_steps": 20,
    "learning_rate": 3e-3,
    "discount": 0.5,
}


class Sac(Saved):
    Settings: ClassVar[type] = SacSettings
    needs = Needs(actions="continuous", team="single", batches="transitions")
    adapter = "joint"
    defaults: ClassVar[dict[str, Any]] = {"buffer": {"name": "replay"}}
    saved: ClassVar[tuple[str, ...]] = (
        "_networks",
        "_target",
        "_critic_optimiser",
        "_actor_optimiser",
        "_rng",
        "_pace",
        "_adopted",
    )
    check_settings: ClassVar[tuple[dict[str, Any], ...]] = (
        QUICK,
        QUICK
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
        self._settings, self._spec, self._buffer = settings, context.spec, buffer
        self._device = prepare_torch(context)
        if context.steps <= settings.warmup_steps:
            log.warning(
                "Learning starts only after step %d, learner.warmup_steps.", settings.warmup_steps
            )
        self._dimensions = sizes(context.spec)[1]
        self._scale = ActionScale(context.spec)
        self._rng = np.random.default_rng(context.seed)
        self._networks = Networks(settings, context.spec, context.seed).to(self._device)
        require_update(self._networks, settings.batch_size, "learner.hidden or learner.batch_size")
        self._target = copy.deepcopy(self._networks.critic).requires_grad_(False)
        self._target_parameters: list[Tensor] = list(self._target.parameters())
        self._critic_optimiser = Adam(self._networks.critic.parameters(), settings.learning_rate)
        self._actor_optimiser = Adam(
            [*self._networks.actor.parameters(), self._networks.log_temperature],
            settings.learning_rate,
        )
        self._pace = Pace(
            buffer, settings.warmup_steps, settings.updates_per_step, settings.batch_size
        )
        self._adopted = False

    def act(self, observation: Observation) -> Array:
        if self._pace.warming_up and not self._adopted:
            return random_actions(self._spec, observation, self._rng)
        with torch.no_grad():
            mean, log_std = self._networks.actor(self._tensor(observation.features))
            action = torch.addcmul(mean, log_std.exp(), self._noise(len(mean))).tanh()
        return self._scale.to_env(action.cpu().numpy())

    def observe(self, transition: Transition) -> None:
        self._pace.add(transition)

    def update(self) -> Stats:
        settings, means = self._settings, Means()
        for batch in self._pace.batches():
            features = self._tensor(batch.observation.features)
            means.add(self._update_critic(features, batch))
            if self._pace.updates % settings.actor_interval == 0:
                means.add(self._update_actor(features))
        return means.take()

    def _update_critic(self, features: Tensor, batch: Transitions) -> Stats:
        with torch.no_grad():
            next_features = self._tensor(batch.next_observation.features)
            next_actions, next_log_density = self._sample(next_features)
            target = losses.critic_target(
                self._tensor(batch.reward),
                self._tensor(batch.terminated),
                self._target(next_features, next_actions),
                next_log_density,
                self._networks.log_temperature.exp(),
                self._settings.discount,
            )
        values = self._networks.critic(features, self._tensor(self._scale.to_unit(batch.action)))
        errors = values - target[:, None]
        loss = losses.critic_loss(errors, self._tensor(batch.weights))
        self._critic_optimiser.descend([loss])
        self._buffer.prioritise(batch.keys, errors.detach().abs().mean(dim=1).cpu().numpy())
        return {"loss/critic": loss.item(), "sac/q": values.detach().mean().item()}

    def _update_actor(self, features: Tensor) -> Stats:
        """The actor and the temperature take a step, and the targets follow the critics."""
        log_temperature = self._networks.log_temperature
        temperature = log_temperature.detach().exp()
        actions, log_density = self._sample(features)
        values = self._networks.critic(features, actions, frozen=True)
        loss = losses.actor_loss(values, log_density, temperature)
        total = loss
        if self._settings.auto_temperature:  # the two losses share no weights, so one step serves
            total = loss + losses.temperature_loss(log_temperature, log_density, self._dimensions)
        self._actor_optimiser.descend([total])
        soft_update(
            self._target_parameters, self._critic_optimiser.parameters, self._settings.target_rate
        )
        return {
            "loss/actor": loss.item(),
            "sac/entropy": -log_density.detach().mean().item(),
            "sac/temperature": temperature.item(),
        }

    def _sample(self, features: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = self._networks.actor(features)
        noise = self._noise(len(features))
        return losses.squashed_sample(mean, log_std, noise, self._networks.entropy_weights)

    def _noise(self, rows: int) -> Tensor:
        """From NumPy, so that one generator serves every device and saves as plain data."""
        return self._tensor(self._rng.standard_normal((rows, self._dimensions), np.float32))

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def why_untrained(self) -> str | None:
        return self._pace.why_untrained(self._settings.actor_interval)

    def policy(self) -> SacPolicy:
        return SacPolicy(copy.deepcopy(self._networks), self._spec)

    def adopt(self, policy: Policy) -> None:
        """Take the actor, the critics and a tuned temperature. The actor plays the warm-up."""
        if not isinstance(policy, SacPolicy):
            raise UsageError("sac and ace can start only from a policy of sac or ace.")
        if (trained := policy.model.first_activation) != self._settings.first_activation:
            raise UsageError(f"The policy was trained with learner.first_activation = '{trained}'.")
        own = module_state(self._networks)
        kept = ["entropy_weights"] + (
            [] if self._settings.auto_temperature else ["log_temperature"]
        )
        restore_module(self._networks, policy.state() | {name: own[name] for name in kept})
        self._target.load_state_dict(self._networks.critic.state_dict())
        self._adopted = True

    @staticmethod
    def load_policy(settings: SacSettings, context: Context, state: State) -> SacPolicy:
        networks = Networks(settings, context.spec, context.seed).to(prepare_torch(context))
        restore_module(networks, state)
        return SacPolicy(networks, context.spec)
