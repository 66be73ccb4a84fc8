"""The component `causal-weights`: more exploration in the actions that drive the reward."""

import logging
import time

import numpy as np
import torch

from marl_algo_ace import causal_fit
from marl_algo_ace.config import CausalSettings
from marl_algo_common import ActionScale, Ring, Saved, action_size, prepare_torch
from marl_core import Context, Needs, Stats, Transition, UsageError, require_memory

log = logging.getLogger(__name__)


class CausalWeights(Saved):
    """Weights each action dimension's entropy by its fitted effect on the reward."""

    Settings = CausalSettings
    needs = Needs(actions="continuous")
    saved = ("weights", "_recent", "_next_fit", "_steps")
    check_settings = ({"causal_interval": 15, "causal_window": 40},)

    def __init__(self, settings: CausalSettings, context: Context) -> None:
        self._settings, self._scale = settings, ActionScale(context.spec)
        self.weights = torch.ones(action_size(context.spec)).to(prepare_torch(context))
        self._columns = context.spec.observation.shape[0] + len(self.weights) + 1
        if settings.causal_fit != "none":
            if settings.causal_window <= self._columns:
                raise UsageError(
                    f"A causal fit of {self._columns} columns needs more transitions than that. "
                    f"Raise causal_window from {settings.causal_window}."
                )
            size = 40 * settings.causal_window * self._columns  # a fit makes float64 copies
            require_memory(size, "A causal fit", "causal_window")
            if context.steps < settings.causal_interval:
                log.warning(
                    "The run ends before its first causal fit, at step %d, causal_interval.",
                    settings.causal_interval,
                )
        self._recent = Ring(settings.causal_window)
        self._steps, self._next_fit = 0, settings.causal_interval
        self._told_of_constant_reward = False

    def observe(self, transition: Transition) -> Stats:
        before, interval = transition.observation, self._settings.causal_interval
        self._steps += int(before.running.sum())
        if self._settings.causal_fit == "none":
            return {}
        acted = before.acting
        self._recent.append(
            {
                "state": before.features[acted],
                "action": self._scale.to_unit(transition.action[acted]),
                "reward": transition.reward[acted].astype(np.float32),
            }
        )
        if self._steps < self._next_fit or len(self._recent) <= self._columns:
            return {}
        self._next_fit = (self._steps // interval + 1) * interval
        return self._fit()

    def _fit(self) -> Stats:
        settings, recent = self._settings, self._recent.filled()
        constant = not causal_fit.varies(recent["reward"])
        if constant and not self._told_of_constant_reward:
            self._told_of_constant_reward = True
            log.warning(
                "The reward was constant over the last %d steps. Until it varies, the causal "
                "weights are uniform and change nothing.",
                len(self._recent),
            )
        columns = recent["state"], recent["action"], recent["reward"]
        started = time.perf_counter()
        if settings.causal_fit == "unconstrained":
            effects = causal_fit.unconstrained_effects(*columns)
        else:
            effects = causal_fit.action_effects(
                *columns,
                full=settings.causal_fit == "full",
                standardised=settings.causal_standardised,
            )
        seconds = time.perf_counter() - started
        weights = causal_fit.causal_weights(
            np.abs(effects) if settings.causal_absolute else effects
        )
        self.weights.copy_(torch.from_numpy(weights).float())
        stats = {f"causal/weight_{index}": weight for index, weight in enumerate(weights.tolist())}
        stats |= {f"causal/effect_{index}": size for index, size in enumerate(effects.tolist())}
        return stats | {
            "causal/constant_reward": float(constant),
            "causal/spread": float(np.ptp(weights)),
            "causal/seconds": seconds,
        }
