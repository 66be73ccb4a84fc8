"""The four contracts: Env, RewardShaper, Buffer and Learner.

Nobody writes to an array that they were given or have handed out. The one exception is
`state()`, which may share memory with a large buffer and holds until the next call.
"""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from marl_core.contracts.plain_data import State, Stats
from marl_core.contracts.records import (
    Array,
    BatchKind,
    Context,
    EnvSpec,
    Episodes,
    Observation,
    Rollouts,
    Step,
    Transition,
    Transitions,
)


class Stateful(Protocol):
    def state(self) -> State:
        """Everything that a newly built twin needs in order to go on identically."""

    def restore(self, state: State) -> None:
        """Go on from a state, which is now this object's to keep or use up."""


class Env(Stateful, Protocol):
    """The protocol of an environment, which steps many copies of a task at once.

    It is built as `cls(settings, copies)`, and a wrapper as `cls(settings, env)`.
    """

    @property
    def spec(self) -> EnvSpec: ...

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        """Start an episode in each copy named, and return the table of all copies.

        The first call names them all. An episode depends on its seed and actions alone.
        """

    def step(self, actions: Array) -> Step:
        """Advance the running copies; those that have ended wait for `reset`.

        An illegal action raises `IllegalActionError` and changes nothing.
        """


class RewardShaper(Stateful, Protocol):
    """The protocol of a reward shaper, which changes the rewards in training only.

    It is built as `cls(settings, context)`.
    """

    def shape(self, observation: Observation, step: Step) -> tuple[Array, Stats]:
        """New rewards, [old rows]. `step.reward` comes from the shaper before this one."""


class Buffer(Stateful, Protocol):
    """The protocol of a buffer, which stores transitions and gives batches of them.

    It is built as `cls(settings, context)`.
    """

    @property
    def kind(self) -> BatchKind: ...

    def add(self, transition: Transition) -> None:
        """Store the step of each copy that was running."""

    def __len__(self) -> int:
        """How many steps, or episodes, are ready to be drawn."""

    def sample(self, size: int) -> Transitions | Episodes | Rollouts: ...

    def prioritise(self, keys: Array, errors: Array) -> None:
        """Hear how wrong the learner was on a batch. A uniform buffer ignores it."""


class Policy(Protocol):
    """The protocol of a policy, which acts without its learner.

    A heuristic is built as `cls(settings, context)`.
    """

    @property
    def memory_size(self) -> int: ...

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Actions and new memory. Memory is [rows, memory_size], and starts as zeros."""

    def state(self) -> State:
        """What a policy file holds."""


class Learner(Stateful, Protocol):
    """The protocol of a learner, which acts, observes, updates and yields a policy.

    It is built as `cls(settings, context, buffer)`. Core saves the buffer's state itself.
    """

    def act(self, observation: Observation) -> Array:
        """Actions for training, exploration included."""

    def observe(self, transition: Transition) -> None: ...

    def update(self) -> Stats:
        """Make whatever updates are due. Called once after each `observe`."""

    def can_save(self) -> bool:
        """Whether `state` would be complete now. Logging and evaluation wait for it too."""

    def policy(self) -> Policy:
        """A snapshot, which later updates leave alone."""

    def adopt(self, policy: Policy) -> None:
        """Start from a saved policy, or raise `UsageError` saying why it doesn't fit."""

    @staticmethod
    def load_policy(settings: Any, context: Context, state: State) -> Policy:
        """Rebuild a policy from its `state()`."""
