"""The environment: a copy is a battle, and a row is one allied unit."""

from collections.abc import Mapping

import numpy as np
from attrs import frozen
from gymnasium.spaces import Box, Discrete

from marl_core import Array, EnvSpec, Observation, State, Step, check_actions, setting, team_table
from marl_env_smax.simulator import View, simulator

METRICS = ("win_rate", "enemies_killed", "allies_lost")
_STOP = 4


@frozen(kw_only=True)
class SmaxSettings:
    walls_cause_death: bool = setting(True, "A unit that touches the map's edge dies.")
    see_enemy_actions: bool = setting(True, "Agents observe the enemies' latest actions.")


class SmaxEnv:
    """SMAX pays each agent the whole team's reward. Here the living share it, and it is the sum."""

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
        leaves, view = self._simulator.reset(self._keys)
        self._leaves, self._view = list(map(np.asarray, leaves)), View(*map(np.asarray, view))
        self.spec = EnvSpec(
            observation=Box(-np.inf, np.inf, self._view.features.shape[2:], np.float32),
            action=Discrete(self._view.mask.shape[2]),
            team=self._allies,
            masked=True,
            shared={"state": self._view.state.shape[1:]},
            horizon=task.max_steps + 1,  # SMAX tests its limit before it counts the step
            metrics=METRICS,
            score="win_rate",
            lower_is_better=("allies_lost",),
        )

    def reseed(self, seeds: Mapping[int, int]) -> None:
        self._keys = self._keys.copy()  # JAX may share its memory
        self._keys[list(seeds)] = [divmod(seed, 2**32) for seed in seeds.values()]

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        self.reseed(seeds)
        chosen = np.zeros(len(self._keys), bool)
        chosen[list(seeds)] = True
        return self._take(chosen, *self._simulator.reset(self._keys))

    def step(self, actions: Array) -> Step:
        before, allies = self._observation, self._allies
        check_actions(self.spec, before, actions)
        orders = np.where(before.acting, actions, _STOP).astype(np.int32).reshape(-1, allies)
        leaves, view, reward = self._simulator.step(self._keys, self._leaves, orders)
        after = self._take(before.running, leaves, view)
        ours, theirs = self._view.alive[:, :allies], self._view.alive[:, allies:]
        decided, ended = ~(ours.any(axis=1) & theirs.any(axis=1)), before.running & ~after.running
        acting = before.acting.reshape(-1, allies)
        shares = acting * (np.asarray(reward, float) / np.maximum(acting.sum(axis=1), 1))[:, None]
        scores = ours.any(axis=1) & decided, (~theirs).sum(axis=1), (~ours).sum(axis=1)
        return Step(
            observation=after,
            parent=np.arange(len(actions)),
            reward=shares.ravel(),
            terminated=ended & decided,
            truncated=ended & ~decided,
            metrics=dict(zip(METRICS, np.array(scores, float), strict=True)),
        )

    def _take(self, chosen: Array, leaves: list[Array], view: View) -> Observation:
        """The new state of the copies chosen. The others keep theirs."""

        def merged(new: Array, old: Array) -> Array:
            new = np.asarray(new)
            return (
                new if everyone else np.where(chosen.reshape(-1, *[1] * (old.ndim - 1)), new, old)
            )

        everyone = chosen.all()
        self._leaves, self._view = (
            list(map(merged, leaves, self._leaves)),
            View(*map(merged, view, self._view)),
        )
        return self._observe()

    def _observe(self) -> Observation:
        features, state, mask, alive, done = map(np.array, self._view)  # JAX's are read-only
        self._observation = team_table(
            features, ~done, active=alive[:, : self._allies], mask=mask, shared={"state": state}
        )
        return self._observation

    def draw(self, copy: int) -> Array:
        from marl_env_smax.pictures import battle_picture

        units = self._simulator.units([leaf[copy] for leaf in self._leaves])
        return battle_picture(self._simulator.task, units)

    def state(self) -> State:
        return {"keys": self._keys, "leaves": self._leaves, "view": list(self._view)}

    def restore(self, state: State) -> None:
        self._keys, self._leaves, self._view = state["keys"], state["leaves"], View(*state["view"])
        self._observe()
