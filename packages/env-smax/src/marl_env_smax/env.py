"""The environment: a copy is a battle, and a row is one allied unit."""

from collections.abc import Mapping

import numpy as np
from attrs import frozen
from gymnasium.spaces import Box, Discrete

from marl_core import Array, EnvSpec, Observation, State, Step, check_actions, setting, team_table
from marl_env_smax.simulator import simulator

METRICS = ("win_rate", "enemies_killed", "allies_lost")
_STOP = 4


@frozen(kw_only=True)
class SmaxSettings:
    """Settings of the environments `smax:`."""

    walls_cause_death: bool = setting(True, "A unit that touches the map's edge dies.")
    see_enemy_actions: bool = setting(True, "Agents observe the enemies' latest actions.")


class SmaxEnv:
    """The family of environments `smax:`, which are JaxMARL's battles.

    SMAX pays each agent the whole team's reward. Here the living share it, and it is the sum.
    """

    Settings = SmaxSettings
    frame_rate = 4.0
    forks = False

    def __init__(self, settings: SmaxSettings, copies: int, map_name: str) -> None:
        self._simulator = simulator(
            map_name,
            walls_cause_death=settings.walls_cause_death,
            see_enemy_actions=settings.see_enemy_actions,
        )
        task = self._simulator.task
        self._allies: int = task.num_allies
        self._keys = np.zeros((copies, 2), np.uint32)
        self._battles = np.tile(np.asarray(self._simulator.reset(self._keys[0])), (copies, 1))
        self._observe()
        self.spec = EnvSpec(
            observation=Box(-np.inf, np.inf, self._view.features.shape[2:], np.float32),
            action=Discrete(self._view.mask.shape[2]),
            team=self._allies,
            masked=True,
            shared={"state": self._view.state.shape[1:]},
            horizon=task.max_steps + 1,  # SMAX tests its limit before it counts the step
            metrics=METRICS,
            score="win_rate",
            score_meaning="The win rate is the share of battles that the team wins.",
            lower_is_better=("allies_lost",),
        )

    def reseed(self, seeds: Mapping[int, int]) -> None:
        self._keys = self._keys.copy()  # JAX may share its memory
        self._keys[list(seeds)] = [divmod(seed, 2**32) for seed in seeds.values()]

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        self.reseed(seeds)
        self._battles = self._battles.copy()
        for copy in seeds:
            self._battles[copy] = self._simulator.reset(self._keys[copy])
        return self._observe()

    def step(self, actions: Array) -> Step:
        before, allies = self._observation, self._allies
        check_actions(self.spec, before, actions)
        orders = np.where(before.acting, actions, _STOP).astype(np.int32).reshape(-1, allies)
        stepped = self._simulator.step(self._keys, self._battles, orders)
        self._battles = np.where(before.running[:, None], stepped, self._battles)
        after, reward = self._observe(), self._simulator.rewards(self._battles)
        ours, theirs = self._view.alive[:, :allies], self._view.alive[:, allies:]
        decided, ended = ~(ours.any(axis=1) & theirs.any(axis=1)), before.running & ~after.running
        acting = before.acting.reshape(-1, allies)
        shares = acting * (reward / np.maximum(acting.sum(axis=1), 1))[:, None]
        scores = ours.any(axis=1) & decided, (~theirs).sum(axis=1), (~ours).sum(axis=1)
        return Step(
            observation=after,
            parent=np.arange(len(actions)),
            reward=shares.ravel(),
            terminated=ended & decided,
            truncated=ended & ~decided,
            metrics=dict(zip(METRICS, np.array(scores, float), strict=True)),
        )

    def _observe(self) -> Observation:
        features, state, mask, alive, done = self._view = self._simulator.view(self._battles)
        self._observation = team_table(
            features, ~done, active=alive[:, : self._allies], mask=mask, shared={"state": state}
        )
        return self._observation

    def draw(self, copy: int) -> Array:
        from marl_env_smax.pictures import battle_picture

        units = self._simulator.units(self._battles[copy])
        return battle_picture(self._simulator.task, units)

    def state(self) -> State:
        return {"keys": self._keys, "battles": self._battles}

    def restore(self, state: State) -> None:
        self._keys, self._battles = state["keys"], state["battles"]
        self._observe()
