"""Building, splitting and checking tables of agents."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from marl_core.contracts.errors import IllegalActionError
from marl_core.contracts.records import ActionMap, Array, EnvSpec, Observation, Step, Transition


def team_table(
    features: Array,
    running: Array,
    *,
    active: Array | None = None,
    mask: Array | None = None,
    shared: Mapping[str, Array] | None = None,
    images: Mapping[str, Array] | None = None,
) -> Observation:
    """A fixed team's table, from arrays shaped [copies, agents, ...], whose memory it shares."""
    copies, agents = features.shape[:2]
    rows = copies * agents
    return Observation(
        # A checkpoint gives arrays back in this order, and a product's rounding depends on it.
        features=np.ascontiguousarray(features.reshape(rows, -1)),
        images={name: x.reshape(rows, *x.shape[2:]) for name, x in (images or {}).items()},
        copy=np.arange(copies).repeat(agents),
        active=np.ones(rows, bool) if active is None else active.reshape(rows),
        running=running,
        mask=None if mask is None else mask.reshape(rows, -1),
        shared=shared or {},
    )


def rows_of(observation: Observation, copy: int) -> slice:
    """Where one copy's rows lie."""
    start, stop = np.searchsorted(observation.copy, [copy, copy + 1])
    return slice(int(start), int(stop))


def select_copy(observation: Observation, copy: int) -> Observation:
    """One copy's table, with its rows numbered from zero."""
    return take_copies(observation, np.array([copy]))[0]


def take_copies(observation: Observation, copies: Array) -> tuple[Observation, Array]:
    """The table of these copies, in their order and with any repeats; and its rows' old numbers."""
    sizes = np.bincount(observation.copy, minlength=len(observation.running))
    stops = sizes.cumsum()[copies]
    starts = stops - sizes[copies]
    rows, copy = ranges(starts, stops)
    edges = edge_features = None
    if observation.edges is not None and observation.edge_features is not None:
        # Edges are grouped by copy, which is all the order that a search for its first row needs.
        kept, owner = ranges(*np.searchsorted(observation.edges[:, 0], [starts, stops]))
        shift = np.cumsum(stops - starts) - stops
        edges = observation.edges.take(kept, axis=0) + shift[owner, None]
        edge_features = observation.edge_features.take(kept, axis=0)
    table = Observation(
        features=observation.features.take(rows, axis=0),
        images={name: x.take(rows, axis=0) for name, x in observation.images.items()},
        copy=copy,
        active=observation.active[rows],
        running=observation.running[copies],
        mask=None if observation.mask is None else observation.mask[rows],
        shared={name: data[copies] for name, data in observation.shared.items()},
        edges=edges,
        edge_features=edge_features,
    )
    return table, rows


def ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """The numbers in each range, end to end, and which range each came from."""
    sizes = stops - starts
    owner = np.arange(len(sizes)).repeat(sizes)
    return np.arange(len(owner)) + (stops - np.cumsum(sizes))[owner], owner


def stack_copies(tables: Sequence[Observation]) -> Observation:
    """One table with the copies of them all."""
    first_rows = np.cumsum([0, *(len(table.copy) for table in tables)])
    first_copies = np.cumsum([0, *(len(table.running) for table in tables)])

    def joined(parts: Sequence[Array | None]) -> Array | None:
        present = [part for part in parts if part is not None]
        return np.concatenate(present) if present else None

    return Observation(
        features=np.concatenate([table.features for table in tables]),
        images={
            name: np.concatenate([t.images[name] for t in tables]) for name in tables[0].images
        },
        copy=np.concatenate([t.copy for t in tables])
        + first_copies[:-1].repeat(np.diff(first_rows)),
        active=np.concatenate([table.active for table in tables]),
        running=np.concatenate([table.running for table in tables]),
        mask=joined([table.mask for table in tables]),
        shared={
            name: np.concatenate([table.shared[name] for table in tables])
            for name in tables[0].shared
        },
        edges=joined(
            [None if t.edges is None else t.edges + first_rows[i] for i, t in enumerate(tables)]
        ),
        edge_features=joined([table.edge_features for table in tables]),
    )


def bounded_dimensions(space: Box) -> Array:
    """Say which dimensions of a Box are bounded.

    Tasks often write the largest float32 for "no bound", so a bound past 1e18 counts as none.
    """
    return np.asarray((space.low > -1e18) & (space.high < 1e18))


def by_part(spec: EnvSpec, columns: Array) -> list[Array]:
    """[rows, all the parts' choices end to end] gives each part's [rows, choices]."""
    return np.split(columns, np.cumsum(spec.choice_counts)[:-1], axis=1)


def random_actions(spec: EnvSpec, observation: Observation, rng: np.random.Generator) -> Array:
    """A legal action for each row: uniform, or normal along an unbounded dimension."""
    rows, space = len(observation.copy), spec.action
    if isinstance(space, Discrete):
        if observation.mask is None:
            return rng.integers(space.n, size=rows)
        draws = np.where(observation.mask, rng.random(observation.mask.shape), -1.0)
        return np.asarray(draws.argmax(axis=1))
    if isinstance(space, MultiDiscrete):
        draws = rng.random((rows, sum(spec.choice_counts)))
        draws = draws if observation.mask is None else np.where(observation.mask, draws, -1.0)
        return np.column_stack([part.argmax(axis=1) for part in by_part(spec, draws)])
    shape = (rows, *space.shape)
    bounded = bounded_dimensions(space)
    low, high = np.where(bounded, space.low, 0.0), np.where(bounded, space.high, 0.0)
    actions = rng.uniform(low, high, shape)
    if not bounded.all():
        actions = np.where(bounded, actions, rng.standard_normal(shape))
    return np.asarray(actions.astype(np.float32).clip(space.low, space.high))


def check_actions(spec: EnvSpec, observation: Observation, actions: Array) -> None:
    """Raise `IllegalActionError` unless every acting row's action is legal."""
    space, mask = spec.action, observation.mask
    shape = (len(observation.copy), *(space.shape or ()))
    if actions.shape != shape:
        raise IllegalActionError(f"Actions must have shape {shape}, not {actions.shape}.")
    if isinstance(space, Discrete):
        if actions.dtype.kind not in "iu":
            raise IllegalActionError(f"Discrete actions must be integers, not {actions.dtype}.")
        count = int(space.n) if mask is None else mask.shape[1]
        legal: Any = (actions >= 0) & (actions < count)
        if mask is not None:
            legal &= mask[np.arange(len(actions)), np.where(legal, actions, 0)]
    elif isinstance(space, MultiDiscrete):
        if actions.dtype.kind not in "iu":
            raise IllegalActionError(f"Discrete actions must be integers, not {actions.dtype}.")
        within = (actions >= 0) & (actions < space.nvec)
        if mask is not None:
            places = np.where(within, actions, 0) + space.nvec.cumsum() - space.nvec
            within &= np.take_along_axis(mask, places, axis=1)
        legal = within.all(axis=1)
    else:
        within = np.isfinite(actions) & (actions >= space.low) & (actions <= space.high)
        legal = within.all(axis=1)
    if not legal.all() and (wrong := np.flatnonzero(~legal & observation.acting)).size:
        row = wrong[0]
        allowed: object = space if mask is None else np.flatnonzero(mask[row]).tolist()
        allowed = f"{space} under its mask" if mask is not None and space.shape else allowed
        raise IllegalActionError(
            f"Action {actions[row]} of row {row} (copy {observation.copy[row]}) "
            f"is not in {allowed}."
        )


def task_actions(action_map: ActionMap, actions: Array) -> Array:
    """A fixed team's actions, [rows, ...], as the task behind an adapter takes them."""
    values, agent = action_map.values, np.arange(len(actions)) % len(action_map.values)
    if action_map.scale is None or action_map.bounds is None:
        return np.asarray(values[agent, actions])
    scaled = values[agent] + action_map.scale[agent] * actions.reshape(-1, *values.shape[1:])
    return np.asarray(scaled.clip(*action_map.bounds[:, agent]))


def as_transition(observation: Observation, actions: Array, step: Step) -> Transition:
    """A step as learners and buffers take it."""
    return Transition(
        observation=observation,
        action=actions,
        reward=step.reward,
        next_observation=step.observation,
        parent=step.parent,
        terminated=step.terminated,
        truncated=step.truncated,
    )


def join_tables(tables: Sequence[Observation]) -> Observation:
    """As `stack_copies`, for tables whose masks or shared arrays may need padding to one size."""

    def padded(arrays: Sequence[Any]) -> list[Any]:
        if arrays[0] is None or len({array.shape[1:] for array in arrays}) == 1:
            return list(arrays)
        shape = np.max([array.shape[1:] for array in arrays], axis=0)
        return [np.pad(a, [(0, 0), *((0, n) for n in shape - a.shape[1:])]) for a in arrays]

    masks = padded([table.mask for table in tables])
    shared = {name: padded([table.shared[name] for table in tables]) for name in tables[0].shared}
    return stack_copies(
        [
            evolve(
                table, mask=masks[index], shared={name: own[index] for name, own in shared.items()}
            )
            for index, table in enumerate(tables)
        ]
    )


def take_agents(table: Observation, agents: Sequence[int]) -> tuple[Observation, Array]:
    """A fixed team's table with only these agents, and its rows' old numbers."""
    copies = np.arange(len(table.running))
    rows: Array = (copies[:, None] * (len(table.copy) // len(copies)) + agents).ravel()
    part = Observation(
        features=table.features[rows],
        images={name: image[rows] for name, image in table.images.items()},
        copy=table.copy[rows],
        active=table.active[rows],
        running=table.running,
        mask=None if table.mask is None else table.mask[rows],
        shared=table.shared,
    )
    return part, rows
