"""ACE: SAC with entropy weighted by each action's effect on the reward, and soft resets."""

import logging
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from marl_algo_ace import causal, resets
from marl_algo_ace.config import AceSettings
from marl_algo_ace.networks import sizes
from marl_algo_ace.sac import QUICK, Sac
from marl_algo_common import Ring
from marl_core import Buffer, Context, Stats, Transition, UsageError, require_memory

log = logging.getLogger(__name__)

_OFTEN = {
    "causal_interval": 30,
    "causal_window": 40,
    "dormancy_interval": 7,
    "reset_warmup": 0,
    "reset_interval": 45,
}


class Ace(Sac):
    Settings: ClassVar[type] = AceSettings
    saved = (*Sac.saved, "_recent", "_next_fit", "_reset_rng")
    check_settings: ClassVar[tuple[dict[str, Any], ...]] = (
        QUICK | _OFTEN | {"keep_min": 0.9},
        QUICK
        | _OFTEN
        | {"reset_mode": "causal_dormant_reset", "actor_interval": 2, "keep_min": 0.9},
    )
    _settings: AceSettings

    def __init__(self, settings: AceSettings, context: Context, buffer: Buffer) -> None:
        super().__init__(settings, context, buffer)
        self._columns = sum(sizes(context.spec)) + 1
        if settings.causal_fit != "none":
            if settings.causal_window <= self._columns:
                raise UsageError(
                    f"A causal fit of {self._columns} columns needs more transitions than that. "
                    f"Raise learner.causal_window from {settings.causal_window}."
                )
            size = 40 * settings.causal_window * self._columns  # a fit makes float64 copies
            require_memory(size, "A causal fit", "learner.causal_window")
            if settings.warmup_steps < context.steps < settings.causal_interval:
                log.warning("The run ends before its first causal fit, at learner.causal_interval.")
        self._recent = Ring(settings.causal_window)
        self._next_fit = settings.causal_interval
        self._reset_rng = np.random.default_rng([context.seed, 1])
        self._told_of_constant_reward = False

    def observe(self, transition: Transition) -> None:
        super().observe(transition)
        if self._settings.causal_fit != "none":
            acted = transition.observation.acting
            self._recent.append(
                {
                    "state": transition.observation.features[acted],
                    "action": self._scale.to_unit(transition.action[acted]),
                    "reward": transition.reward[acted].astype(np.float32),
                }
            )

    def update(self) -> Stats:
        fitted: Stats = {}
        if self._pace.steps >= self._next_fit and len(self._recent) > self._columns:
            interval = self._settings.causal_interval
            self._next_fit = (self._pace.steps // interval + 1) * interval
            fitted = self._fit_weights()
        return {**fitted, **super().update()}

    def _fit_weights(self) -> Stats:
        settings, recent = self._settings, self._recent.filled()
        constant = not causal.varies(recent["reward"])
        if constant and not self._told_of_constant_reward:
            self._told_of_constant_reward = True
            log.warning(
                "The reward was constant over the last %d steps. Until it varies, the causal "
                "weights are uniform and ACE is SAC with resets.",
                len(self._recent),
            )
        effects = causal.action_effects(
            recent["state"],
            recent["action"],
            recent["reward"],
            full=settings.causal_fit == "full",
            standardised=settings.causal_standardised,
        )
        weights = causal.causal_weights(np.abs(effects) if settings.causal_absolute else effects)
        self._networks.entropy_weights.copy_(torch.from_numpy(weights).float())
        stats = {f"causal/weight_{index}": weight for index, weight in enumerate(weights.tolist())}
        stats |= {f"causal/effect_{index}": size for index, size in enumerate(effects.tolist())}
        return stats | {"causal/constant_reward": float(constant)}

    def _update_actor(self, features: Tensor) -> Stats:
        """Dormancy is read, and resets are made, while this step's gradients are at hand."""
        stats, settings = dict(super()._update_actor(features)), self._settings
        reset = (
            settings.reset_mode != "none"
            and self._pace.updates >= settings.reset_warmup
            and self._just_passed(settings.reset_interval)
        )
        if reset or self._just_passed(settings.dormancy_interval):
            layers = self._networks.actor.mlp.layers
            gradients = [weight.grad for weight, _ in layers if weight.grad is not None]
            dormant = resets.dormant_neurons(gradients, settings.dormant_threshold)
            stats["dormancy/ratio"] = resets.dormant_ratio(dormant)
            if reset:
                stats["reset/kept"] = self._reset(dormant)
        return stats

    def _just_passed(self, interval: int) -> bool:
        """Whether a multiple of `interval` has gone by since the actor's previous update."""
        return self._pace.updates % interval < self._settings.actor_interval

    def _reset(self, dormant: list[Tensor]) -> float:
        settings, networks = self._settings, self._networks
        if "causal" in settings.reset_mode:
            factor = resets.causal_factor(networks.entropy_weights)
        else:
            factor = resets.dormant_ratio(dormant)
        keep = resets.kept_fraction(factor, settings.keep_min, settings.keep_max)
        generator = torch.Generator().manual_seed(int(self._reset_rng.integers(2**63)))
        rows = dormant if "dormant" in settings.reset_mode else None
        resets.soft_reset([networks.actor.mlp], keep, generator, rows)
        resets.soft_reset([networks.critic.first, self._target.first], keep, generator)
        resets.soft_reset([networks.critic.second, self._target.second], keep, generator)
        self._actor_optimiser.forget(networks.actor.parameters())  # but not the temperature
        self._critic_optimiser.forget(networks.critic.parameters())
        return keep
