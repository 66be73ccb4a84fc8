"""What most wrappers have in common."""

from collections.abc import Mapping

import attrs

from marl_core.contracts.optional import share_optional_attributes
from marl_core.contracts.plain_data import State
from marl_core.contracts.protocols import Env
from marl_core.contracts.records import Array, EnvSpec, Observation, Step
from marl_core.contracts.tables import check_actions


class Wrapper:
    """An environment around another. A subclass overrides whichever conversions it needs."""

    def __init__(self, env: Env, spec: EnvSpec) -> None:
        self.env, self.spec = env, spec
        self._table: Observation | None = None
        share_optional_attributes(env, self)

    def inner_actions(self, actions: Array) -> Array:
        """The actions of rows that don't act may be anything."""
        return actions

    def outer_table(self, table: Observation) -> Observation:
        return table

    def outer_step(self, step: Step) -> Step:
        return attrs.evolve(step, observation=self.outer_table(step.observation))

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        self._table = self.outer_table(self.env.reset(seeds))
        return self._table

    def step(self, actions: Array) -> Step:
        assert self._table is not None
        check_actions(self.spec, self._table, actions)
        step = self.outer_step(self.env.step(self.inner_actions(actions)))
        self._table = step.observation
        return step

    def state(self) -> State:
        return {"env": self.env.state(), "table": self._table and attrs.asdict(self._table)}

    def restore(self, state: State) -> None:
        self.env.restore(state["env"])
        self._table = state["table"] and Observation(**state["table"])
