"""The contract of a buffer."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from attrs import evolve

from marl_core.contracts.protocols import Buffer
from marl_core.contracts.records import Episodes, Rollouts, Transition, Transitions
from marl_core.contracts.tables import as_transition, rows_of, select_copy
from marl_core.testing.cases import (
    Case,
    Subject,
    leaving_global_generators,
    require,
    require_same,
    through_disk,
    unchanged,
)
from marl_core.testing.playing import played
from marl_core.testing.table_checks import require_array, require_valid_table

_BATCHES = {"transitions": Transitions, "episodes": Episodes, "rollouts": Rollouts}
_EXTRAS = ("value", "next_value")
_SIZE = 4
Batch = Transitions | Episodes | Rollouts


def _prepare(subject: Subject, case: Case) -> tuple[list[Transition], Buffer, Buffer]:
    env, rng = subject.make_env(case.copies), np.random.default_rng(case.seed)
    transitions = []
    for turn in deepcopy(played(subject, case)):
        extras = {name: rng.random(len(turn.actions), np.float32) for name in _EXTRAS}
        transitions.append(
            evolve(as_transition(turn.observation, turn.actions, turn.step), extras=extras)
        )
    first, second = (subject.build(env, case.copies, case.seed) for _ in range(2))
    return transitions, first, second


def _use(buffer: Buffer, transitions: Sequence[Transition]) -> Iterator[Batch]:
    """Add, draw and give feedback by turns, as a learner does."""
    for transition in transitions:
        buffer.add(transition)
        if len(buffer):
            batch = buffer.sample(_SIZE)
            yield batch
            if not isinstance(batch, Rollouts):
                buffer.prioritise(batch.keys, np.linspace(0.1, 1, len(batch.keys)))


def _steps(table: Transition) -> Iterator[dict[str, Any]]:
    """Each running copy's step, on its own."""
    for copy in np.flatnonzero(table.observation.running):
        rows = rows_of(table.observation, copy)
        yield {
            "observation": select_copy(table.observation, copy),
            "action": table.action[rows],
            "reward": table.reward[rows].astype(np.float32),
            "next_observation": select_copy(table.next_observation, copy),
            "parent": table.parent[rows_of(table.next_observation, copy)] - rows.start,
            "terminated": table.terminated[copy],
            "truncated": table.truncated[copy],
            "extras": {name: data[rows] for name, data in table.extras.items()},
        }


def specs_hold(subject: Subject, case: Case) -> None:
    transitions, buffer, _ = _prepare(subject, evolve(case, steps=case.steps + 10))
    require(len(buffer) == 0, "A new buffer must be empty.")
    batches, spec = list(_use(buffer, transitions)), subject.make_env(1).spec
    require(batches, "Nothing was ready to be drawn, though whole episodes had been added.")
    for batch in batches:
        expected = _BATCHES[buffer.kind]
        require(
            isinstance(batch, expected), f"A buffer of {buffer.kind} must give {expected.__name__}."
        )
        steps = len(batch.terminated)
        require_valid_table(spec, batch.observation, steps)
        require_valid_table(spec, batch.next_observation, steps)
        require_array("reward", batch.reward, batch.observation.copy.shape, "float32")
        if isinstance(batch, Rollouts):
            require_array("advantage", batch.advantage, batch.reward.shape, "float32")
            require_array("value_target", batch.value_target, batch.reward.shape, "float32")
            continue
        require_array("keys", batch.keys, (_SIZE,), "integer")
        require_array("weights", batch.weights, (_SIZE,), "float32")
        counted = batch.lengths.sum() if isinstance(batch, Episodes) else _SIZE
        require(steps == counted, f"The batch has {steps} steps, and should have {counted}.")
    ended = sum(int((t.terminated | t.truncated).sum()) for t in transitions)
    require(
        buffer.kind != "episodes" or len(buffer) <= ended,
        f"Its length is {len(buffer)} after {ended} episodes. Count finished episodes, not steps.",
    )


def batches_hold_what_was_added(subject: Subject, case: Case) -> None:
    """Steps come back whole: none is mixed with another copy's, or with padding."""
    transitions, buffer, _ = _prepare(subject, case)
    added = {s["observation"].features.tobytes(): s for table in transitions for s in _steps(table)}
    for batch in _use(buffer, deepcopy(transitions)):
        require(
            batch.observation.running.all(),
            "A batch holds a copy that was only waiting. Store only where `observation.running`.",
        )
        steps = list(_steps(batch))
        for step in steps:
            original = added.get(step["observation"].features.tobytes())
            require(original, "A batch holds a step that no running copy took.")
            require_same(
                original,
                step,
                "A step came back changed. Keep each with its own next observation, "
                "which after an ending is not the next step's first.",
            )
        if isinstance(batch, Episodes):
            _require_whole_episodes(batch, steps, added)


def _require_whole_episodes(
    batch: Episodes, steps: list[dict[str, Any]], added: dict[bytes, Any]
) -> None:
    ends = set((np.cumsum(batch.lengths) - 1).tolist())
    continuations = {step["next_observation"].features.tobytes() for step in added.values()}
    for index, step in enumerate(steps):
        features = step["observation"].features.tobytes()
        if index == 0 or index - 1 in ends:
            whole = features not in continuations
        else:
            whole = features == steps[index - 1]["next_observation"].features.tobytes()
        ended = bool(step["terminated"] or step["truncated"])
        require(
            whole and ended == (index in ends),
            "An episode is partial, or mixed with another. Gather each copy's steps apart, and "
            "close an episode when it is `terminated` or `truncated`.",
        )


def seeds_repeat(subject: Subject, case: Case) -> None:
    transitions, first, second = _prepare(subject, case)
    require_same(
        [deepcopy(batch) for batch in _use(first, deepcopy(transitions))],
        [deepcopy(batch) for batch in _use(second, transitions)],
        "The same seed gave other batches. Draw only from `context.seed`.",
    )


def inputs_are_not_mutated(subject: Subject, case: Case) -> None:
    transitions, buffer, _ = _prepare(subject, case)
    with unchanged("The buffer", transitions=transitions):
        pairs = [(deepcopy(batch), batch) for batch in _use(buffer, transitions)]
    for as_received, batch in pairs:
        require_same(as_received, batch, "An earlier batch was overwritten. Return new arrays.")


def state_restores_exactly(subject: Subject, case: Case) -> None:
    transitions, original, twin = _prepare(subject, evolve(case, steps=case.steps + 10))
    list(_use(original, transitions[: case.steps]))
    twin.restore(through_disk(original.state()))
    rest = transitions[case.steps :]
    require_same(
        [deepcopy(batch) for batch in _use(original, deepcopy(rest))],
        [deepcopy(batch) for batch in _use(twin, rest)],
        "A restored twin gave other batches. Something is missing from `state` or `restore`.",
    )


CHECKS = (
    specs_hold,
    batches_hold_what_was_added,
    leaving_global_generators(specs_hold),
    seeds_repeat,
    inputs_are_not_mutated,
    state_restores_exactly,
)
