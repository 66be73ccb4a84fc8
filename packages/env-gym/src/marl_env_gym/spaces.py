"""Gymnasium's action spaces as flat vectors and single indices."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from gymnasium import spaces

from marl_core import ActionMap, Array, UsageError

MAX_JOINT_ACTIONS = 65_536


def flat_action_space(
    space: spaces.Space[Any],
) -> tuple[spaces.Box | spaces.Discrete, Callable[[Array], Any]]:
    """One row's action space, and the function that turns its actions into the task's own."""
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(space.n), lambda index: int(space.start + index)
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return _joint(space)
    if not _is_continuous(space):
        raise UsageError(
            f"Actions in {space} are neither choices nor real numbers. Wrap the task so they are."
        )
    flat = spaces.flatten_space(space)
    assert isinstance(flat, spaces.Box)

    def to_task(action: Array) -> Any:
        # Rounding to float32 may have moved a bound outward.
        return spaces.unflatten(space, action.astype(flat.dtype).clip(flat.low, flat.high))

    with np.errstate(over="ignore"):
        return spaces.Box(flat.low.astype(np.float32), flat.high.astype(np.float32)), to_task


def _choice_counts(space: spaces.Space[Any]) -> list[int]:
    """How many choices each part of a discrete space has."""
    if isinstance(space, spaces.MultiBinary):
        return [2] * math.prod(space.shape)
    counts = space.nvec if isinstance(space, spaces.MultiDiscrete) else getattr(space, "n", ())
    return list(map(int, np.ravel(counts)))


def _joint(space: spaces.Space[Any]) -> tuple[spaces.Discrete, Callable[[Array], Any]]:
    counts = _choice_counts(space)
    if (total := math.prod(counts)) > MAX_JOINT_ACTIONS:
        raise UsageError(f"{space} has {total:,} combinations; the limit is {MAX_JOINT_ACTIONS:,}.")
    return spaces.Discrete(total), partial(_choices, space)


def _choices(space: spaces.Space[Any], index: Array) -> Array:
    """The task's own actions, [..., *space.shape], for indices of any shape."""
    parts = np.stack(np.unravel_index(index, _choice_counts(space)), axis=-1)
    chosen = parts.reshape(np.shape(index) + (space.shape or ())) + getattr(space, "start", 0)
    return np.asarray(chosen, space.dtype)


def flat_mask(space: spaces.Space[Any], mask: Any) -> Array | None:
    """[choices] bool, or None if the mask doesn't fit the space.

    For a space of several parts, it is the parts' masks in a tuple or end to end, as Gymnasium and
    Stable-Baselines3 have them; or a flag for each combination.
    """
    counts, flags = _choice_counts(space), numbers_in(mask) != 0
    if counts and len(flags) == sum(counts):
        by_part = np.split(flags, np.cumsum(counts)[:-1])
        return np.asarray(reduce(np.logical_and.outer, by_part)).ravel()
    return flags if counts and len(flags) == math.prod(counts) else None


def numbers_in(value: Any) -> Array:
    """All the numbers in nested dicts, lists and arrays, as one float32 vector."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple) and not all(map(np.isscalar, value)):
        return np.concatenate(list(map(numbers_in, value)))
    return np.array(value, np.float32).ravel()


def agrees(own: spaces.Box, common: spaces.Box) -> bool:
    """Whether an agent's actions have the bounds of the team's. If not, those are [−1, 1]."""
    size = own.shape[0]
    return bool((own.low == common.low[:size]).all() and (own.high == common.high[:size]).all())


def action_map(own: Sequence[spaces.Space[Any]], common: spaces.Space[Any]) -> ActionMap | None:
    """From a row's action to each agent's own; None where they are the same.

    Agents whose actions differ in shape get theirs flat, and padded with zeros.
    """
    shapes = {space.shape for space in own}
    if isinstance(common, spaces.Discrete):
        if all(isinstance(space, spaces.Discrete) and not space.start for space in own):
            return None
        indices = np.arange(common.n)
        tables = [_choices(space, indices % math.prod(_choice_counts(space))) for space in own]
        if len(shapes) > 1:
            tables = _padded([table.reshape(len(indices), -1) for table in tables])
        return ActionMap(values=np.stack(tables))
    assert isinstance(common, spaces.Box)
    only = shapes.pop() if len(shapes) == 1 else None
    shape = common.shape if only is None else only
    flats: list[Any] = [flat_action_space(space)[0] for space in own]
    if shape == common.shape and all(agrees(flat, common) for flat in flats):
        return None
    columns = []  # each [4, dimensions]: offset, scale, low and high
    for flat in flats:
        same = np.zeros_like(flat.low), np.ones_like(flat.low)
        line = (
            same
            if agrees(flat, common)
            else ((flat.high + flat.low) / 2, (flat.high - flat.low) / 2)
        )
        columns.append(np.stack([*line, flat.low, flat.high]))
    table = np.stack(_padded(columns), axis=1).reshape(4, len(own), *shape)
    return ActionMap(values=table[0], scale=table[1], bounds=table[2:])


def _padded(tables: Sequence[Array]) -> list[Array]:
    width = max(table.shape[1] for table in tables)
    return [np.pad(table, ((0, 0), (0, width - table.shape[1]))) for table in tables]


def _is_continuous(space: spaces.Space[Any]) -> bool:
    if isinstance(space, spaces.Dict):
        return all(map(_is_continuous, space.values()))
    if isinstance(space, spaces.Tuple):
        return all(map(_is_continuous, space))
    return isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating)
