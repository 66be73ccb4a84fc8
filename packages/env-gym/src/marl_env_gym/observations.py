"""A task's observations as features and images, with the names and shapes that they had."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from attrs import evolve
from gymnasium import spaces

from marl_core import Array, Part, UsageError
from marl_core.toolkit import split_observation

_LEAST_SIDE = 3  # of an image
_LONE = "observation"  # the name of an observation that has no parts


class ObservationReader:
    """Dicts and tuples are joined in their own order, and discrete parts become one-hot."""

    def __init__(self, space: spaces.Space[Any], *, keep_parts: bool = True) -> None:
        if not _is_flattenable(space):
            raise UsageError(
                f"Observations in {space} have no fixed size. Wrap the task so they do."
            )
        self.space, found = space, dict(_parts(space, ())) if keep_parts else {}
        is_plain = isinstance(space, spaces.Box) and len(space.shape) == 1
        parts = {name: part for name, part in found.items() if part}
        self.parts = {} if is_plain or len(parts) < len(found) else parts
        pixels = sum(part.size for part in self.parts.values() if part.image)
        self.size, self._has_images = spaces.flatdim(space) - pixels, pixels > 0

    def read(self, observation: Any) -> tuple[Array, dict[str, Array]]:
        """Its features, [size] float32, and its images."""
        if self._has_images:
            return split_observation(self.parts, observation)
        with np.errstate(over="ignore"):  # the infinity is reported by the loop, with its origin
            return np.array(spaces.flatten(self.space, observation), np.float32), {}


def feature_space(size: int) -> spaces.Box:
    """No bounds are stated, since many tasks overstep their own."""
    return spaces.Box(-np.inf, np.inf, (size,), np.float32)


def unflattened(parts: Mapping[str, Part], flat: Array) -> tuple[Array, dict[str, Array]]:
    """Features and images, from [agents, all of them end to end]."""
    columns = np.split(flat, np.cumsum([part.size for part in parts.values()])[:-1], axis=1)
    named = dict(zip(parts, columns, strict=True))
    images = {
        k: named.pop(k).reshape(-1, *p.shape).astype(p.dtype) for k, p in parts.items() if p.image
    }
    return np.concatenate([flat[:, :0], *named.values()], axis=1), images


def _parts(
    space: spaces.Space[Any], path: tuple[str | int, ...]
) -> Iterator[tuple[str, Part | None]]:
    """None stands for a kind of space that can only be flattened."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(inner, (*path, key))
        return
    name, part = "/".join(map(str, path)) or _LONE, None
    shape, dtype = tuple(map(int, space.shape or ())), np.dtype(space.dtype).name
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        choices, starts = (tuple(np.ravel(x).tolist()) for x in (counts, space.start))
        part = Part(shape=shape, dtype=dtype, choices=choices, starts=starts, path=path)
    elif isinstance(space, spaces.Box | spaces.MultiBinary):
        part = Part(shape=shape, dtype=dtype, path=path)
        if _is_image(shape, dtype):
            high = float(np.max(getattr(space, "high", 1)))
            dtype = "float32" if dtype == "float64" else dtype
            part = evolve(part, image=True, dtype=dtype, high=high if 0 < high < 2**16 else 1.0)
    yield name, part


def _is_image(shape: tuple[int, ...], dtype: str) -> bool:
    """A grid with channels, a stack of those, or a grey picture of bytes."""
    has_axes = len(shape) in (3, 4) or (len(shape) == 2 and dtype == "uint8")
    return has_axes and sorted(shape[-3:])[-2] >= _LEAST_SIDE


def _is_flattenable(space: spaces.Space[Any]) -> bool:
    try:
        return space.is_np_flattenable
    except NotImplementedError:
        return False
