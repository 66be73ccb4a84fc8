"""The environment: a copy is a battle, and a row is one allied unit."""

import zlib
from collections.abc import Mapping

import numpy as np
from attrs import frozen
from gymnasium.spaces import Box, Discrete

from marl_core import (
    Array,
    EnvSpec,
    Observation,
    State,
    Step,
    UsageError,
    check_actions,
    require_memory,
    setting,
    team_table,
)
from marl_env_battle.arrays import FIGHTER, NOBODY, arena_of
from marl_env_battle.combat import TICK_SECONDS, TICKS, advance
from marl_env_battle.scenarios import load_scenario
from marl_env_battle.senses import sense, sizes_of

METRICS = ("win_rate", "enemies_killed", "allies_lost")
_KILL, _WIN, _FULL_RETURN = 10, 200, 20


@frozen(kw_only=True)
class BattleSettings:
    """Settings of the environment `battle`."""

    map: str = setting("3m", "Map to play: 3m, 8m, 2c_vs_64zg, or a TOML file of your own.")


class BattleEnv:
    """The environment `battle`, in which a team of units fights a scripted enemy."""

    Settings = BattleSettings
    frame_rate = 2 / (TICKS * TICK_SECONDS)  # twice as fast as the battle's own clock

    def __init__(self, settings: BattleSettings, copies: int) -> None:
        self._map, self._scenario = settings.map, load_scenario(settings.map)
        self.arena = arena = arena_of(self._scenario)
        self.file_digest = zlib.crc32(repr((self._scenario.layout, self._scenario.units)).encode())
        self._sizes, enemies = sizes_of(arena), arena.traits[arena.allies :]
        table = (
            arena.allies * (4 * self._sizes.features + self._sizes.actions) + 4 * self._sizes.state
        )
        require_memory(
            3 * copies * table, f"Observing {copies:,} battles", "`copies` or `eval.copies`"
        )
        most = enemies["health"].sum() + enemies["shield"].sum() + _KILL * len(enemies) + _WIN
        self._reward_scale = _FULL_RETURN / most

        self._fresh = np.zeros(len(arena.traits), FIGHTER)
        self._fresh["x"], self._fresh["y"] = self._scenario.starts.T
        self._fresh["health"], self._fresh["shield"] = (
            arena.traits["health"],
            arena.traits["shield"],
        )
        self._fresh["target"] = self._fresh["attacker"] = self._fresh["order"] = NOBODY
        self.battles: Array = np.tile(self._fresh, (copies, 1))
        self._dice: Array = np.zeros(copies, np.uint64)
        self._time: Array = np.zeros(copies, np.int64)
        self.spec = EnvSpec(
            observation=Box(-1, 1, (self._sizes.features,), np.float32),
            action=Discrete(self._sizes.actions),
            team=arena.allies,
            masked=True,
            shared={"state": (self._sizes.state,)},
            horizon=self._scenario.layout.limit,
            metrics=METRICS,
            score="win_rate",
            score_meaning="The win rate is the share of battles that the team wins.",
            baselines=("random", "focus-fire"),
            lower_is_better=("allies_lost",),
        )

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        copies = list(seeds)
        self.battles[copies], self._time[copies] = self._fresh, 0
        self.reseed(seeds)
        return self._observe()

    def step(self, actions: Array) -> Step:
        before, allies = self._observation, self.arena.allies
        check_actions(self.spec, before, actions)
        orders = np.where(before.acting, actions, 0).astype(np.int64).reshape(-1, allies)
        killed_before = self._killed
        dealt = advance(self.arena, self.battles, self._dice, before.running, orders)
        self._time += before.running
        after = self._observe()

        won = (self._killed == self.battles.shape[1] - allies) & (self._lost < allies)
        team_reward = self._reward_scale * (
            dealt + _KILL * (self._killed - killed_before) + _WIN * won
        )
        acting, ended = before.acting.reshape(-1, allies), before.running & ~after.running
        shares = acting * (team_reward / np.maximum(acting.sum(axis=1), 1))[:, None]
        return Step(
            observation=after,
            parent=np.arange(len(actions)),
            reward=shares.ravel(),
            terminated=ended & self._decided,
            truncated=ended & ~self._decided,
            metrics=dict(
                zip(METRICS, np.array([won, self._killed, self._lost], float), strict=True)
            ),
        )

    def reseed(self, seeds: Mapping[int, int]) -> None:
        self._dice[list(seeds)] = list(seeds.values())

    def _observe(self) -> Observation:
        allies, dead = self.arena.allies, self.battles["health"] <= 0
        self._lost, self._killed = dead[:, :allies].sum(axis=1), dead[:, allies:].sum(axis=1)
        self._decided = (self._lost == allies) | (self._killed == dead.shape[1] - allies)
        features, mask, state = sense(self.arena, self.battles, self._sizes)
        running = ~self._decided & (self._time < self._scenario.layout.limit)
        self._observation = team_table(
            features, running, active=~dead[:, :allies], mask=mask, shared={"state": state}
        )
        return self._observation

    def draw(self, copy: int) -> Array:
        from marl_env_battle.pictures import battle_picture

        return battle_picture(self.arena, self.battles[copy])

    def state(self) -> State:
        return {
            "battles": {name: self.battles[name].copy() for name in FIGHTER.names or ()},
            "dice": self._dice.copy(),
            "time": self._time.copy(),
            "map": self.file_digest,
        }

    def restore(self, state: State) -> None:
        if state["map"] != self.file_digest:
            raise UsageError(
                f"{self._map} has changed since the run began. "
                "Put it back, or start a new run with --init-from."
            )
        for name, values in state["battles"].items():
            self.battles[name] = values
        self._dice, self._time = state["dice"], state["time"]
        self._observe()
