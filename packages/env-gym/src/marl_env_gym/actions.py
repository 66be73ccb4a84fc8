"""Gymnasium's action spaces as flat vectors and indices."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from marl_core import ActionMap, Array, Part, UsageError
from marl_core.toolkit import MAX_COMBINATIONS, TaskForm, nested_action
from marl_env_gym.nesting import leaves, numbers_in
from marl_env_gym.observations import ObservationReader

_MOST_VALUES = 10_000  # of one entry of an integer Box


class MaskOfCombinationsError(Exception):
    """A mask has a flag for each combination of an action's parts, so they can't stay apart."""


def flat_action_space(
    space: spaces.Space[Any], *, apart: bool = False
) -> tuple[spaces.Box | spaces.Discrete | spaces.MultiDiscrete, Callable[[Array], Any]]:
    """One row's action space, and the function that turns its actions into the task's own.

    Several choices stay `apart`, or else each of their combinations is one.
    """
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(space.n), lambda index: int(space.start + index)
    if counts := _choices(space)[0]:
        starts, parts = np.array(_choices(space)[1]), action_parts(space)

        def own_form(values: Array) -> Any:
            return (
                nested_action(parts, values)
                if parts
                else values.reshape(space.shape or ()).astype(space.dtype)
            )

        if apart and len(counts) > 1:
            return spaces.MultiDiscrete(counts), lambda action: own_form(action + starts)
        if (total := math.prod(counts)) > MAX_COMBINATIONS:
            raise UsageError(
                f"{space} has {total:,} combinations; the limit is {MAX_COMBINATIONS:,}."
            )
        return spaces.Discrete(total), lambda index: own_form(
            starts + np.unravel_index(index, counts)
        )
    if not all(isinstance(own, spaces.Box) and own.dtype.kind == "f" for _, own in leaves(space)):
        raise UsageError(
            f"Actions in {space} are neither all choices nor all real numbers. Wrap the task so "
            f"they are. An integer Box may have up to {_MOST_VALUES:,} values in each entry."
        )
    flat = spaces.flatten_space(space)
    assert isinstance(flat, spaces.Box)

    def to_task(action: Array) -> Any:
        # Rounding to float32 may have moved a bound outward.
        return spaces.unflatten(space, action.astype(flat.dtype).clip(flat.low, flat.high))

    with np.errstate(over="ignore"):
        return spaces.Box(flat.low.astype(np.float32), flat.high.astype(np.float32)), to_task


def _choices(space: spaces.Space[Any]) -> tuple[list[int], list[int]]:
    """Each entry's number of choices, and its first. Both are empty unless all are choices."""
    counts: list[int] = []
    starts: list[int] = []
    for _, own in leaves(space):
        if isinstance(own, spaces.Discrete | spaces.MultiDiscrete):
            first, count = own.start, own.n if isinstance(own, spaces.Discrete) else own.nvec
        elif isinstance(own, spaces.MultiBinary):
            first, count = np.zeros(own.shape), np.full(own.shape, 2)
        elif isinstance(own, spaces.Box) and own.dtype.kind in "biu":
            first, count = own.low, own.high.astype(float) - own.low + 1
            if count.max() > _MOST_VALUES:
                return [], []
        else:
            return [], []
        counts += map(int, np.ravel(count))
        starts += map(int, np.ravel(first))
    return counts, starts


def action_parts(space: spaces.Space[Any]) -> tuple[Part, ...]:
    """Of a Dict or a Tuple."""
    return tuple(
        Part(shape=tuple(map(int, own.shape or ())), dtype=np.dtype(own.dtype).name, path=path)
        for path, own in leaves(space)
        if path
    )


def task_form(reader: ObservationReader, space: spaces.Space[Any]) -> TaskForm:
    action = tuple(
        Part(
            shape=tuple(map(int, own.shape or ())),
            dtype=np.dtype(own.dtype).name,
            choices=tuple(_choices(own)[0]),
            path=path,
        )
        for path, own in leaves(space)
    )
    return TaskForm(observation=reader.flattened, action=action)


def flat_mask(space: spaces.Space[Any], mask: Any, *, apart: bool = False) -> Array | None:
    """[choices] bool, or None if the mask doesn't fit the space.

    For a space of several parts, it is the parts' masks in a tuple or end to end, as Gymnasium and
    Stable-Baselines3 have them; or a flag for each combination.
    """
    counts, flags = _choices(space)[0], numbers_in(mask).astype(bool)
    if counts and len(flags) == sum(counts):
        by_part = np.split(flags, np.cumsum(counts)[:-1])
        if apart:
            return flags if all(part.any() for part in by_part) else np.zeros_like(flags)
        return np.asarray(functools.reduce(np.logical_and.outer, by_part)).ravel()
    if counts and len(flags) == math.prod(counts):
        if apart:
            raise MaskOfCombinationsError
        return flags
    return None


def agrees(own: spaces.Box, common: spaces.Box) -> bool:
    """Whether an agent's actions have the bounds of the team's. If not, those are [−1, 1]."""
    size = own.shape[0]
    return bool((own.low == common.low[:size]).all() and (own.high == common.high[:size]).all())


def action_map(
    own: Sequence[spaces.Space[Any]], common: spaces.Space[Any], *, nested: bool = True
) -> ActionMap | None:
    """From a row's action to each agent's own; None where they are the same.

    Agents whose actions differ in shape get theirs flat, and padded with zeros.
    """
    shapes = {space.shape for space in own}
    parts = action_parts(own[0]) if nested and all(space == own[0] for space in own) else ()
    if isinstance(common, spaces.MultiDiscrete):
        counts, starts = (
            np.tile(x, (len(own), 1)).reshape(len(own), *own[0].shape or (-1,))
            for x in _choices(own[0])
        )
        bounds = np.stack([starts, starts + counts - 1])
        return ActionMap(values=starts, scale=np.ones_like(starts), bounds=bounds, parts=parts)
    if isinstance(common, spaces.Discrete):
        if all(isinstance(space, spaces.Discrete) and not space.start for space in own):
            return None
        tables = []
        for space in own:
            counts, starts = map(np.array, _choices(space))
            chosen = (
                np.column_stack(
                    np.unravel_index(np.arange(common.n) % counts.prod(), tuple(counts))
                )
                + starts
            )
            is_flat = len(shapes) > 1 or space.shape is None
            tables.append(
                chosen if is_flat else chosen.reshape(-1, *space.shape or ()).astype(space.dtype)
            )
        return ActionMap(
            values=np.stack(_padded(tables) if len(shapes) > 1 else tables), parts=parts
        )
    assert isinstance(common, spaces.Box)
    only = shapes.pop() if len(shapes) == 1 else None
    shape = common.shape if only is None else only
    flats: list[Any] = [flat_action_space(space)[0] for space in own]
    if not parts and shape == common.shape and all(agrees(flat, common) for flat in flats):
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
    return ActionMap(values=table[0], scale=table[1], bounds=table[2:], parts=parts)


def _padded(tables: Sequence[Array]) -> list[Array]:
    width = max(table.shape[1] for table in tables)
    return [np.pad(table, ((0, 0), (0, width - table.shape[1]))) for table in tables]
