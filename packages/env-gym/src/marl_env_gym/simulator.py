"""One copy of a task, restored by replaying its episode."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from gymnasium.spaces import Discrete

from marl_core import Array, EnvSpec, Observation, State, UsageError, team_table
from marl_env_gym.players import Player, View
from marl_env_gym.private_random import PrivateStates


class Simulator:
    """A task can't be asked for its state, so its episode's seed and actions stand for it.

    With `private`, `random` and `np.random` are its own while it runs, seeded by its episode.
    """

    def __init__(
        self, make: Callable[[], Player], *, rebuild: bool = False, private: bool = False
    ) -> None:
        self._make, self._rebuild = make, rebuild
        self._private = PrivateStates() if private else None
        with self._own_generators(seed=0):
            self.player = make()
        self.seed: int | None = None
        self.actions: list[Array] = []
        self.view = View(np.empty(0, np.float32), np.empty(0, bool), np.empty(0))
        self.earned = 0.0
        self.running = self.ever_succeeded = False

    def _own_generators(self, seed: int | None = None) -> AbstractContextManager[None]:
        return self._private.in_use(seed) if self._private else nullcontext()

    def reset(self, seed: int) -> None:
        if self._rebuild and self.seed is not None:
            self.player.task.close()
            with self._own_generators(seed=0):
                self.player = self._make()
        with self._own_generators(seed):
            self.view = self.player.reset(seed)
        self.seed, self.actions, self.earned = seed, [], 0.0
        self.running, self.ever_succeeded = True, False

    def step(self, actions: Array) -> View:
        """`actions` has one for each agent."""
        with self._own_generators():
            self.view = view = self.player.step(actions)
        self.actions.append(actions.copy())
        self.running = not (view.terminated or view.truncated)
        self.ever_succeeded |= bool(view.success)
        self.earned += float(view.reward.sum())
        return view

    def state(self) -> State:
        return {
            "seed": self.seed,
            "actions": np.array(self.actions),
            "features": self.view.features,
            "earned": self.earned,
        }

    def restore(self, state: State) -> None:
        if state["seed"] is None:
            return
        self.reset(state["seed"])
        for action in state["actions"]:
            if self.running:
                self.step(action)
        same = (len(self.actions), self.earned) == (len(state["actions"]), state["earned"])
        if not (same and np.array_equal(self.view.features, state["features"])):
            raise UsageError(
                "Replaying the task's episode did not reach the saved observation, so the run "
                "can't go on exactly. Either the simulator changed, or it has randomness that "
                "reset(seed=...) doesn't fix. `marl-core run --init-from` goes on from the policy."
            )


def table_of(spec: EnvSpec, simulators: Sequence[Simulator]) -> Observation:
    views = [simulator.view for simulator in simulators]
    mask = None
    if spec.masked:  # a view has none once no agent that gives one is left
        assert isinstance(spec.action, Discrete)
        every = np.ones((spec.team or 1, spec.action.n), bool)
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
        shared={name: np.array([view.state for view in views]) for name in spec.shared},
    )
