"""Policies that play different groups of one team."""

from collections.abc import Mapping

import numpy as np

from marl_core.contracts.errors import UsageError, suggestion
from marl_core.contracts.plain_data import State
from marl_core.contracts.protocols import Policy
from marl_core.contracts.records import Array, EnvSpec, Observation


class Match:
    """Each policy sees the whole table, with its own memory. Only its groups' actions count."""

    def __init__(self, spec: EnvSpec, policy: Policy, others: Mapping[str, Policy]) -> None:
        if unknown := others.keys() - spec.groups.keys():
            hint = (
                suggestion(min(unknown), spec.groups)
                if spec.groups
                else "Its agents are all one team."
            )
            raise UsageError(f"The environment has no group '{min(unknown)}'. {hint}")
        self._policies, self._player = [policy, *others.values()], np.zeros(spec.team or 1, int)
        for place, group in enumerate(others, 1):
            self._player[list(spec.groups[group])] = place
        self._ends = np.cumsum([own.memory_size for own in self._policies])
        self.memory_size = int(self._ends[-1])

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        memories = map(np.ascontiguousarray, np.split(memory, self._ends[:-1], axis=1))
        results = (
            one.act(observation, own, rng)
            for one, own in zip(self._policies, memories, strict=True)
        )
        actions, kept = zip(*results, strict=True)
        rows = np.arange(len(memory))
        return np.array(actions)[np.resize(self._player, len(rows)), rows], np.hstack(kept)

    def state(self) -> State:
        return {"policies": [policy.state() for policy in self._policies]}
