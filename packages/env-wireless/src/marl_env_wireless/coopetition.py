"""The shaper `coopetition`: the better the system fares, the more its agents cooperate."""

import numpy as np
from attrs import frozen
from attrs.validators import ge, le

from marl_core import Array, Context, Needs, Observation, State, Stats, Step, setting
from marl_env_wireless.env import SIGNALS


class Coopetition:
    needs = Needs(team="fixed", signals=SIGNALS)
    check_envs = ({"name": "wireless", "horizon": 5, "subcarriers": 8},)
    check_settings: tuple[dict[str, object], ...] = ({}, {"fixed": 0.5})

    @frozen(kw_only=True)
    class Settings:
        steepness: float = setting(5.0, "β in λ = sigmoid(β (system QoE − threshold)).", ge(0))
        threshold: float = setting(0.6, "The system QoE at which λ is a half.", ge(0), le(1))
        fixed: float | None = setting(None, "A constant λ: 1 cooperates, 0 competes.", ge(0), le(1))
        cooperative: tuple[float, float, float] = setting(
            (0.5, 0.3, 0.2), "Weights of one's own, the other's and the system's QoE."
        )
        competitive: tuple[float, float, float] = setting((0.8, 0.0, 0.2), "The same, at λ = 0.")

    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings = settings

    def shape(self, observation: Observation, step: Step) -> tuple[Array, Stats]:
        settings, system = self._settings, step.signals["qoe_system"][:, None]
        own = step.signals["qoe"].reshape(len(system), -1)
        other = (own.sum(axis=1, keepdims=True) - own) / max(own.shape[1] - 1, 1)
        cooperative, competitive = (
            a * own + b * other + c * system
            for a, b, c in (settings.cooperative, settings.competitive)
        )
        blend = (1 + np.tanh(settings.steepness * (system - settings.threshold) / 2)) / 2
        if settings.fixed is not None:
            blend = np.full_like(system, settings.fixed)
        reward = blend * cooperative + (1 - blend) * competitive
        stats = {"coopetition/lambda": float(blend[observation.running].mean())}
        return reward.ravel() * observation.acting, stats

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        """There is nothing to restore."""
