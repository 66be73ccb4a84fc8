"""Policies to measure learners against."""

import numpy as np
from attrs import frozen
from attrs.validators import ge, le

from marl_core import (
    Array,
    Context,
    Env,
    Needs,
    NoSettings,
    Observation,
    State,
    UsageError,
    setting,
)
from marl_core.toolkit import TRAINING_SEEDS
from marl_env_wireless import allocation, channel, quality
from marl_env_wireless.channel import Conditions
from marl_env_wireless.env import SIGNALS, WirelessEnv

_SEARCHED_AT_ONCE = 50


class EqualAllocation:
    """Both agents always play (0.5, 0.5, 0.5)."""

    needs = Needs(actions="continuous", team="fixed", signals=SIGNALS)
    check_envs = ({"name": "wireless", "horizon": 3, "subcarriers": 8},)
    memory_size = 0

    def __init__(self, settings: NoSettings, context: Context) -> None:
        self._action = np.full((2, 3), 0.5, np.float32)

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        return np.tile(self._action, (len(observation.running), 1)), memory

    def state(self) -> State:
        return {}


@frozen(kw_only=True)
class GridSettings:
    splits: int = setting(
        27, "Number of ways to split the subcarriers between the groups.", ge(2), le(256)
    )
    powers: int = setting(
        12, "Number of ways to split the power between the groups.", ge(2), le(64)
    )
    ratios: int = setting(
        11, "Number of compression ratios, evenly spaced in their logarithm.", ge(2), le(64)
    )


class Grid:
    """Joint actions that hand out everything, and what each would give."""

    def __init__(self, settings: GridSettings, env: Env) -> None:
        if not isinstance(env, WirelessEnv):
            raise UsageError("This policy plays only the wireless environment, without wrappers.")
        self.env, cell = env, env.settings
        most, (low, high) = cell.subcarriers - cell.traditional_users, cell.ratio
        counts = np.unique(np.linspace(cell.semantic_users, most, settings.splits).round())
        self._splits = np.column_stack([counts, cell.subcarriers - counts]).astype(int)
        # Denser toward the ends, as one group often needs very little.
        power = 1 / (1 + np.exp(np.linspace(4, -4, settings.powers)))
        self._powers = np.column_stack([power, 1 - power])
        self._ratios = np.geomspace(low, high, settings.ratios)
        actions = np.zeros((len(counts), settings.powers, settings.ratios, 2, 3), np.float32)
        actions[..., 0] = self._splits[:, None, None] / cell.subcarriers
        actions[..., 1] = self._powers[:, None]
        actions[..., 0, 2] = ((self._ratios - low) / (high - low or 1)).clip(0, 1)
        self.actions = actions.reshape(-1, 2, 3)

    def system_qoe(self, now: Conditions) -> Array:
        """[moments, actions]"""
        cell, moments, values = self.env.settings, len(now.gain), []
        group_gain = channel.group_gains(cell, now.gain)
        for split in self._splits:
            holder = allocation.holders(cell, group_gain, split[None], now.gain)
            service = quality.serve(
                cell, self.env.similarity, now, holder, self._powers[None], self._ratios[None]
            )
            values.append(service.semantic.sum(axis=3) + service.traditional.sum(axis=2)[..., None])
        return np.asarray(np.stack(values, axis=1).reshape(moments, -1) / cell.users)


class GridOracle(EqualAllocation):
    """The best of the grid at each step. It sees every user's channel, and both groups' loads."""

    Settings = GridSettings
    privileged = True
    check_settings = ({"splits": 3, "powers": 2, "ratios": 2},)

    def __init__(self, settings: GridSettings, context: Context, env: Env) -> None:
        self._grid = Grid(settings, env)

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        best = self._grid.system_qoe(self._grid.env.now).argmax(axis=1)
        return self._grid.actions[best].reshape(-1, 3), memory


class BestConstant(EqualAllocation):
    """The best of the grid on average. It reads the cell's settings, and none of its episodes."""

    @frozen(kw_only=True)
    class Settings(GridSettings):
        states: int = setting(
            2_000,
            "Number of states to average over, drawn from training seeds.",
            ge(1),
            le(100_000),
        )

    privileged = True
    check_settings = ({"splits": 3, "powers": 2, "ratios": 2, "states": 5},)

    def __init__(self, settings: Settings, context: Context, env: Env) -> None:
        grid = Grid(settings, env)
        seeds, totals = range(*TRAINING_SEEDS)[: settings.states], np.zeros(len(grid.actions))
        for first in range(0, len(seeds), _SEARCHED_AT_ONCE):
            some = np.array(seeds[first:][:_SEARCHED_AT_ONCE])
            totals += grid.system_qoe(channel.draw(grid.env.settings, some, 0 * some)).sum(axis=0)
        self._action = grid.actions[totals.argmax()]
