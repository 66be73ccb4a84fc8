"""A learner and a policy for each group of agents, as one learner and one policy."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from attrs import evolve

from marl_core.contracts.errors import UsageError
from marl_core.contracts.optional import CountsUpdates, Previewing, sampling
from marl_core.contracts.plain_data import State, Stats
from marl_core.contracts.protocols import Buffer, Learner, Policy
from marl_core.contracts.records import Array, Context, EnvSpec, Observation, Transition
from marl_core.contracts.seeds import derive_seed
from marl_core.contracts.tables import take_agents


def splits_groups(learner: type, settings: object, spec: EnvSpec) -> bool:
    asks = getattr(learner, "one_for_each_group", None)
    return bool(spec.groups and asks and asks(settings))


def group_contexts(context: Context) -> dict[str, Context]:
    """Each group as a team of its own, in the whole team's padded spaces."""
    spec, contexts = context.spec, {}
    for name, agents in spec.groups.items():
        sizes: dict[str, Any] = {
            key: own and tuple(own[agent] for agent in agents)
            for key in ("observation_sizes", "action_sizes", "agent_names")
            for own in [getattr(spec, key)]
        }
        own_spec = evolve(
            spec, team=len(agents), groups={}, action_map=None, task_forms=(), **sizes
        )
        contexts[name] = evolve(context, spec=own_spec, seed=derive_seed(context.seed, name))
    return contexts


def _merged_rows(parts: Iterable[tuple[Array, Array]]) -> Array:
    """From each group's row numbers and values."""
    rows, values = map(np.concatenate, zip(*parts, strict=True))
    return np.asarray(values[rows.argsort()])


class GroupPolicies:
    """Each group's policy sees only its own agents' rows, and uses the first columns of memory."""

    def __init__(
        self, groups: Mapping[str, tuple[int, ...]], policies: Mapping[str, Policy]
    ) -> None:
        self.groups, self.policies = groups, policies
        self.memory_size = max(policy.memory_size for policy in policies.values())

    @classmethod
    def load(cls, load: Callable[[Context, State], Policy], context: Context, state: State) -> Self:
        contexts = group_contexts(context)
        return cls(
            context.spec.groups, {name: load(own, state[name]) for name, own in contexts.items()}
        )

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        actions, kept = [], np.zeros_like(memory)
        for name, policy in self.policies.items():
            table, rows = take_agents(observation, self.groups[name])
            own = slice(policy.memory_size)
            chosen, kept[rows, own] = policy.act(table, memory[rows, own], rng)
            actions.append((rows, chosen))
        return _merged_rows(actions), kept

    def sampling(self) -> "GroupPolicies":
        return GroupPolicies(self.groups, {k: sampling(own) for k, own in self.policies.items()})

    def state(self) -> State:
        return {name: policy.state() for name, policy in self.policies.items()}


class GroupLearners:
    """Each has its own weights, buffer and team reward. What it logs ends in its group's name."""

    def __init__(
        self,
        groups: Mapping[str, tuple[int, ...]],
        members: Mapping[str, tuple[Learner, Buffer | None]],
    ) -> None:
        self._groups = groups
        self._learners = {name: learner for name, (learner, _) in members.items()}
        self._buffers = {name: own for name, (_, own) in members.items() if own is not None}
        self._latest: tuple[Observation, dict[str, tuple[Observation, Array]]] | None = None

    def _split(self, table: Observation) -> dict[str, tuple[Observation, Array]]:
        """The same table gives the same parts, so that a learner may reuse its work on them."""
        if self._latest is None or self._latest[0] is not table:
            self._latest = table, {k: take_agents(table, own) for k, own in self._groups.items()}
        return self._latest[1]

    def act(self, observation: Observation) -> Array:
        tables = self._split(observation).items()
        return _merged_rows((rows, self._learners[name].act(own)) for name, (own, rows) in tables)

    def observe(self, transition: Transition) -> None:
        before, after = (
            self._split(transition.observation),
            self._split(transition.next_observation),
        )
        for name, (table, rows) in before.items():
            own = evolve(
                transition,
                observation=table,
                action=transition.action[rows],
                reward=transition.reward[rows],
                next_observation=after[name][0],
                parent=np.arange(len(rows)),
            )
            self._learners[name].observe(own)

    def update(self) -> Stats:
        stats = {group: learner.update() for group, learner in self._learners.items()}
        return {f"{name}/{group}": own[name] for group, own in stats.items() for name in own}

    def can_save(self) -> bool:
        return all(learner.can_save() for learner in self._learners.values())

    def preview(self, observation: Observation) -> None:
        for name, (table, _) in self._split(observation).items():
            if isinstance(learner := self._learners[name], Previewing):
                learner.preview(table)

    def why_untrained(self) -> str | None:
        counting = (one for one in self._learners.values() if isinstance(one, CountsUpdates))
        return next(filter(None, (learner.why_untrained() for learner in counting)), None)

    def policy(self) -> GroupPolicies:
        return GroupPolicies(self._groups, {k: own.policy() for k, own in self._learners.items()})

    def adopt(self, policy: Policy) -> None:
        if not (isinstance(policy, GroupPolicies) and policy.groups == self._groups):
            raise UsageError(
                f"This learner has weights for each of the groups {', '.join(self._groups)}, and "
                "the policy doesn't. Group the agents as they were for its run."
            )
        for name, learner in self._learners.items():
            learner.adopt(policy.policies[name])

    def state(self) -> State:
        return {
            "learners": {name: learner.state() for name, learner in self._learners.items()},
            "buffers": {name: buffer.state() for name, buffer in self._buffers.items()},
        }

    def restore(self, state: State) -> None:
        for name, buffer in self._buffers.items():
            buffer.restore(state["buffers"][name])
        for name, learner in self._learners.items():
            learner.restore(state["learners"][name])
