"""Gymnasium's spaces as flat vectors and single indices."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from marl_core import Array, UsageError

MAX_JOINT_ACTIONS = 65_536


def flat_observation_space(space: spaces.Space[Any]) -> spaces.Box:
    """Dicts and tuples are joined in their own order, and discrete parts become one-hot.

    No bounds are stated, since many tasks overstep their own.
    """
    if not _is_flattenable(space):
        raise UsageError(f"Observations in {space} have no fixed size. Wrap the task so they do.")
    return spaces.Box(-np.inf, np.inf, (spaces.flatdim(space),), np.float32)


def flat_observation(space: spaces.Space[Any], observation: Any) -> Array:
    with np.errstate(over="ignore"):  # the infinity is reported by the loop, with its origin
        return np.array(spaces.flatten(space, observation), np.float32)


def flat_action_space(
    space: spaces.Space[Any],
) -> tuple[spaces.Box | spaces.Discrete, Callable[[Array], Any]]:
    """One row's action space, and the function that turns its actions into the task's own."""
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(space.n), lambda index: int(space.start + index)
    if isinstance(space, spaces.MultiDiscrete):
        return _joint(space, space.nvec, space.start)
    if isinstance(space, spaces.MultiBinary):
        return _joint(space, np.full(space.shape, 2), 0)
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


def _joint(
    space: spaces.Space[Any], counts: Array, start: Array | int
) -> tuple[spaces.Discrete, Callable[[Array], Any]]:
    sizes = counts.ravel().tolist()
    if (total := math.prod(sizes)) > MAX_JOINT_ACTIONS:
        raise UsageError(f"{space} has {total:,} combinations; the limit is {MAX_JOINT_ACTIONS:,}.")

    def to_task(index: Array) -> Any:
        return (np.reshape(np.unravel_index(index, sizes), counts.shape) + start).astype(
            space.dtype
        )

    return spaces.Discrete(total), to_task


def _is_flattenable(space: spaces.Space[Any]) -> bool:
    try:
        return space.is_np_flattenable
    except NotImplementedError:
        return False


def _is_continuous(space: spaces.Space[Any]) -> bool:
    if isinstance(space, spaces.Dict):
        return all(map(_is_continuous, space.values()))
    if isinstance(space, spaces.Tuple):
        return all(map(_is_continuous, space))
    return isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating)
