"""One copy of a task, restored by replaying its episode."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress

import numpy as np

from marl_core import Array, EnvSpec, Observation, State, UsageError, team_table
from marl_env_gym.display import without_missing_devices
from marl_env_gym.players import Player, View
from marl_env_gym.private_random import PrivateStates
from marl_env_gym.reports import values_in


class Simulator:
    """A task can't be asked for its state, so its episode's seed and actions stand for it.

    With `private`, `random` and `np.random` are its own while it runs, seeded by its episode.
    """

    def __init__(
        self,
        make: Callable[[], Player],
        *,
        rebuild: bool = False,
        private: bool = False,
        metrics: Sequence[str] = (),
    ) -> None:
        self._make, self._rebuild = make, rebuild
        self._private = PrivateStates() if private else None
        self.player = self._new_player()
        self.seed: int | None = None
        self.actions: list[Array] = []
        self.view = View(np.empty(0, np.float32), np.empty(0, bool), np.empty(0))
        self.running = False
        self.lost = False  # its episode could not be restored, so the next step cuts it off
        self._earned, self._metrics = 0.0, metrics
        self._totals = np.zeros((3, len(metrics)))  # each metric's last value, sum and count
        # By agent, and NaN until the task says: success at any step, and at the agent's latest.
        self._ever: Array = np.full(self.player.spec.team or 1, np.nan)
        self._latest: Array = self._ever
        self._unjudged, self.judged = self._ever, False

    def _own_generators(self, seed: int | None = None) -> AbstractContextManager[None]:
        return self._private.in_use(seed) if self._private else nullcontext()

    def _new_player(self) -> Player:
        with self._own_generators(seed=0), without_missing_devices():
            return self._make()

    def reset(self, seed: int) -> None:
        if self._rebuild and self.seed is not None:
            self.player.task.close()
            self.player = self._new_player()
        with self._own_generators(seed):
            self.view = self.player.reset(seed)
        self.seed, self.actions, self._earned = seed, [], 0.0
        self.running, self.lost, self._totals = True, False, np.zeros(self._totals.shape)
        self._ever, self._latest, self.judged = self._unjudged, self._unjudged, False

    def step(self, actions: Array) -> View:
        """`actions` has one for each agent."""
        acted = self.view.active
        if self.lost:
            view, self.lost = self.view._replace(reward=np.zeros(len(acted)), truncated=True), False
        elif self._private is None:
            view = self.player.step(actions)
        else:
            with self._own_generators():
                view = self.player.step(actions)
        self.view, self.running = view, not (view.terminated or view.truncated)
        self.actions.append(actions.copy())
        self._earned += float(
            view.reward[0] if len(acted) == 1 and acted[0] else (view.reward * acted).sum()
        )
        if self._metrics:
            values = values_in(self._metrics, *view.infos)
            given = ~np.isnan(values)
            self._totals[0, given] = values[given]
            self._totals[1:] += np.where(given, values, 0), given
        if view.success is not None:
            self.judged = True
            self._ever = np.fmax(self._ever, view.success)
            self._latest = np.where(acted | (view.success >= 0), view.success, self._latest)
        return view

    def metrics(self) -> Array:
        """[metrics × 3], as `info_metrics` names them. An episode that never gave one has 0."""
        last, total, count = self._totals
        return np.column_stack([last, total, total / np.maximum(count, 1)]).ravel()

    def success(self) -> tuple[float, float]:
        """At any step, and at the last: shares of the agents that the task has judged, or NaN."""
        if not (self.judged and (judged := self._ever >= 0).any()):
            return np.nan, np.nan
        return float(self._ever[judged].mean()), float((self._latest[judged] > 0).mean())

    def state(self) -> State:
        view = self.view
        return {
            "seed": self.seed,
            "actions": np.array(self.actions),
            "features": view.features,
            "earned": self._earned,
            "view": {"active": view.active, "mask": view.mask, "state": view.state},
            "images": dict(view.images),
            "running": self.running,
            "lost": self.lost,
        }

    def restore(self, state: State, *, repeats: bool) -> None:
        """Replay the episode. If it goes otherwise, or the task never `repeats`, it is lost."""
        if state["seed"] is None:
            return
        self.reset(state["seed"])
        first = self.view
        if repeats and not state.get("lost") and self._replays(state):
            return
        seen = state.get("view", {"mask": None})  # format 1 has only the features
        self.view = first._replace(
            features=state["features"], images=state.get("images", {}), **seen
        )
        self.running = self.lost = state.get("running", True)

    def _replays(self, state: State) -> bool:
        # Once an episode has strayed, a saved action may be one that the task can't take.
        with suppress(Exception):
            for action in state["actions"]:
                if not (self.running and self._allows(action)):
                    return False
                self.step(action)
            mask = state.get("view", {}).get("mask")
            return (
                (self.running, self._earned)
                == (state.get("running", self.running), state["earned"])
                and np.array_equal(self.view.features, state["features"])
                and all(np.array_equal(x, state["images"][k]) for k, x in self.view.images.items())
                and (mask is None or np.array_equal(self.view.mask, mask))  # type: ignore[arg-type]
            )
        return False

    def _allows(self, actions: Array) -> bool:
        mask, active = self.view.mask, self.view.active
        if mask is None:
            return True
        counts = np.array(self.player.spec.choice_counts)
        places = actions.reshape(len(active), -1)[active] + counts.cumsum() - counts
        return bool(np.take_along_axis(mask[active], places, axis=1).all())


def info_metrics(keys: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"{key}{kind}" for key in keys for kind in ("", "/sum", "/mean"))


def table_of(spec: EnvSpec, simulators: Sequence[Simulator]) -> Observation:
    views = [simulator.view for simulator in simulators]
    mask = None
    if spec.masked:  # a view has none once no agent that gives one is left
        every = np.ones((spec.team or 1, sum(spec.choice_counts)), bool)
        mask = np.array([every if view.mask is None else view.mask for view in views])
    elif any(view.mask is not None for view in views):
        raise UsageError("The task gives an action mask only later on. Give one from `reset`.")
    if spec.shared and any(
        getattr(view.state, "shape", None) != spec.shared["state"] for view in views
    ):
        raise UsageError(
            "The task's `state()` changes in size. Build it from `possible_agents`, with zeros "
            "for those that are gone."
        )
    return team_table(
        np.array([view.features for view in views]),
        np.array([simulator.running for simulator in simulators]),
        active=np.array([view.active for view in views]),
        mask=mask,
        images={name: np.array([view.images[name] for view in views]) for name in spec.images},
        shared={name: np.array([view.state for view in views]) for name in spec.shared},
    )
