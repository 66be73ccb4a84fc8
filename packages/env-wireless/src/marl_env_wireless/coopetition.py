"""The shaper `coopetition`: the better the system fares, the more its agents cooperate."""

import numpy as np
from attrs import frozen
from attrs.validators import ge, le

from marl_core import Array, Context, Needs, Observation, State, Stats, Step, setting
from marl_env_wireless.env import SIGNALS


class Coopetition:
    """It mixes the QoE signals where there are any, and otherwise the rewards and their mean."""

    needs = Needs(team="fixed")
    check_envs = (
        {"name": "wireless", "horizon": 5, "subcarriers": 8},
        {"agents": 3},
        {"agents": 1, "actions": "discrete"},
    )
    check_settings: tuple[dict[str, object], ...] = ({}, {"fixed": 0.5})

    @frozen(kw_only=True)
    class Settings:
        steepness: float = setting(
            5.0, "Steepness (beta) in λ = sigmoid(β (system's score − threshold)).", ge(0)
        )
        threshold: float = setting(
            0.6, "The system's score (its QoE, or the mean reward) at which λ is a half."
        )
        fixed: float | None = setting(
            None, "A constant λ, where 1 cooperates and 0 competes.", ge(0), le(1)
        )
        cooperative: tuple[float, float, float] = setting(
            (0.5, 0.3, 0.2),
            "Weights of an agent's own score, its teammates' mean and the system's, at λ = 1.",
        )
        competitive: tuple[float, float, float] = setting(
            (0.8, 0.0, 0.2), "The same three weights, at λ = 0."
        )

    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings, self._has_qoe = settings, set(SIGNALS) <= set(context.spec.signals)

    def shape(self, observation: Observation, step: Step) -> tuple[Array, Stats]:
        settings, copies = self._settings, len(observation.running)
        # An agent that has left may be paid late.
        counted = (observation.acting | (step.reward != 0)).reshape(copies, -1)
        own = (step.signals["qoe"] if self._has_qoe else step.reward).reshape(copies, -1) * counted
        total, count = own.sum(axis=1, keepdims=True), counted.sum(axis=1, keepdims=True)
        system = step.signals["qoe_system"][:, None] if self._has_qoe else total / count.clip(min=1)
        other = np.where(count > 1, (total - own) / (count - 1).clip(min=1), own)
        cooperative, competitive = (
            a * own + b * other + c * system
            for a, b, c in (settings.cooperative, settings.competitive)
        )
        blend = (1 + np.tanh(settings.steepness * (system - settings.threshold) / 2)) / 2
        if settings.fixed is not None:
            blend = np.full_like(system, settings.fixed)
        reward = blend * cooperative + (1 - blend) * competitive
        stats = {"coopetition/lambda": float(blend[observation.running].mean())}
        return (reward * counted).ravel(), stats

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        """There is nothing to restore."""
