"""Joining, cutting and saving transitions whose copies have any number of rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from marl_core import Array, Observation, State, Transition
from marl_core.toolkit import stack_copies, take_copies

CHUNK_ROWS = 8_192
"""The number of rows that a network is given at once, which bounds its memory."""


def stack_transitions(tables: Sequence[Transition]) -> Transition:
    """One table with the copies of them all."""
    first_rows = np.cumsum([0, *(len(table.reward) for table in tables)])
    return Transition(
        observation=stack_copies([table.observation for table in tables]),
        action=np.concatenate([table.action for table in tables]),
        reward=np.concatenate([table.reward for table in tables], dtype=np.float32),
        next_observation=stack_copies([table.next_observation for table in tables]),
        parent=np.concatenate([table.parent + first_rows[i] for i, table in enumerate(tables)]),
        terminated=np.concatenate([table.terminated for table in tables]),
        truncated=np.concatenate([table.truncated for table in tables]),
        extras={
            name: np.concatenate([table.extras[name] for table in tables])
            for name in tables[0].extras
        },
    )


def take_steps(table: Transition, copies: Array) -> tuple[dict[str, Any], Array]:
    """The fields of a transition with just these copies, and its rows' old numbers."""
    observation, rows = take_copies(table.observation, copies)
    next_observation, next_rows = take_copies(table.next_observation, copies)
    firsts = np.searchsorted(observation.copy, np.arange(len(copies)))
    fields = {
        "observation": observation,
        "action": table.action[rows],
        "reward": table.reward[rows],
        "next_observation": next_observation,
        "parent": table.parent[next_rows] + (firsts - rows[firsts])[next_observation.copy],
        "terminated": table.terminated[copies],
        "truncated": table.truncated[copies],
        "extras": {name: data[rows] for name, data in table.extras.items()},
    }
    return fields, rows


def chunks(table: Observation) -> Iterator[tuple[Observation, slice]]:
    """Split a table into runs of whole copies, each with its rows, to bound a network's memory."""
    if 0 < len(table.copy) <= CHUNK_ROWS:
        yield table, slice(None)
        return
    sizes, first = np.bincount(table.copy), 0
    while first < len(sizes):
        count = max(int(np.searchsorted(sizes[first:].cumsum(), CHUNK_ROWS, side="right")), 1)
        chunk, rows = take_copies(table, np.arange(first, first + count))
        yield chunk, slice(rows[0], rows[-1] + 1)
        first += count


def transition_state(table: Transition) -> State:
    return attrs.asdict(table)


def restore_transition(state: State) -> Transition:
    """Rebuild a transition from the plain data that a checkpoint holds of it."""
    tables: State = {
        name: Observation(**state[name]) for name in ("observation", "next_observation")
    }
    return Transition(**state | tables)
