"""A task's observations as features and images, with the names and shapes that they had."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve
from gymnasium import spaces

from marl_core import Array, Part, UsageError
from marl_core.toolkit import split_observation, suggestion
from marl_env_gym.nesting import Keys, at_path, leaves

_NO_FEATURES = np.zeros(0, np.float32)
_LEAST_SIDE = 3  # of an image
_LONE = "observation"  # the name of an observation that has no parts


class ObservationReader:
    """Dicts and tuples are joined in their own order, and discrete parts become one-hot.

    With `flatten`, so are images and text. `keys` picks parts, by their names or their parents'.
    """

    def __init__(
        self, space: spaces.Space[Any], keys: Sequence[str] | None = None, *, flatten: bool = False
    ) -> None:
        self._space, found = (
            space,
            {"/".join(map(str, leaf[0])) or _LONE: leaf for leaf in leaves(space)},
        )
        for key in keys or ():
            if not any(_is_under(name, key) for name in found):
                raise UsageError(f"The observation has no key '{key}'. {suggestion(key, found)}")
        kept = {
            k: v for k, v in found.items() if not keys or any(_is_under(k, key) for key in keys)
        }
        self.text = [
            k
            for k, (_, own) in kept.items()
            if _is_text(own) and not (flatten and _is_flattenable(own))
        ]
        self._kept = [leaf for name, leaf in kept.items() if name not in self.text]
        self._choices = [
            (name, path, *_first_and_last(own))
            for name, (path, own) in kept.items()
            if isinstance(own, spaces.Discrete | spaces.MultiDiscrete)
        ]
        self._is_whole = len(self._kept) == len(found)
        if not (self._kept and all(_is_flattenable(own) for _, own in self._kept)):
            raise UsageError(
                f"Observations in {space} have no fixed size, or hold only text. Wrap the task so "
                "that they are numbers, or pick such parts with env.keys."
            )
        parts = {name: _part(*leaf) for name, leaf in kept.items() if name not in self.text}
        is_plain = isinstance(space, spaces.Box) and len(space.shape) == 1
        described = {name: part for name, part in parts.items() if part}
        self.parts = {} if flatten or is_plain or len(described) < len(parts) else described
        is_described = len(described) == len(parts) and not (self.parts or is_plain)
        self.flattened = (
            tuple(evolve(part, image=False) for part in described.values()) * is_described
        )
        pixels = sum(part.size for part in self.parts.values() if part.image)
        self.size = sum(spaces.flatdim(own) for _, own in self._kept) - pixels
        self._has_images = pixels > 0
        self._as_it_is = isinstance(space, spaces.Box) and (
            self._has_images or space.dtype == np.float32
        )

    def read(self, observation: Any) -> tuple[Array, dict[str, Array]]:
        """Its features, [size] float32, and its images."""
        if self._as_it_is and isinstance(observation, np.ndarray):  # the usual cases, quickly
            if self._has_images and observation.shape == self.parts[_LONE].shape:
                return _NO_FEATURES, {_LONE: observation.astype(self.parts[_LONE].dtype, order="C")}
            if not self._has_images and observation.dtype == np.float32:
                return observation.flatten(), {}
        if self._has_images:
            return split_observation(self.parts, observation)
        for name, path, first, last in self._choices:  # gymnasium would set another one-hot
            value = np.ravel(at_path(observation, path))
            if ((value < first) | (value > last)).any():
                raise UsageError(
                    f"The task's '{name}' holds {value}, which is outside its space: that runs "
                    f"from {first} to {last}. Mend the task or its observation_space."
                )
        with np.errstate(over="ignore"):  # the infinity is reported by the loop, with its origin
            if self._is_whole:
                return np.array(spaces.flatten(self._space, observation), np.float32), {}
            flats: list[Any] = [
                spaces.flatten(own, at_path(observation, path)) for path, own in self._kept
            ]
            return np.concatenate(flats, dtype=np.float32), {}


def _is_under(name: str, key: str) -> bool:
    return f"{name}/".startswith(f"{key}/")


def _is_text(space: spaces.Space[Any]) -> bool:
    """MiniGrid's mission has a space of its own."""
    return isinstance(space, spaces.Text) or (space.dtype is not None and space.dtype.kind == "U")


def feature_space(size: int) -> spaces.Box:
    """No bounds are stated, since many tasks overstep their own."""
    return spaces.Box(-np.inf, np.inf, (size,), np.float32)


def _part(path: Keys, space: spaces.Space[Any]) -> Part | None:
    """None for a kind of space that can only be flattened."""
    shape, dtype = tuple(map(int, space.shape or ())), np.dtype(space.dtype).name
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        choices, starts = (tuple(np.ravel(x).tolist()) for x in (counts, space.start))
        return Part(shape=shape, dtype=dtype, choices=choices, starts=starts, path=path)
    if not isinstance(space, spaces.Box | spaces.MultiBinary):
        return None
    if not _is_image(shape, dtype):
        return Part(shape=shape, dtype=dtype, path=path)
    high, dtype = float(np.max(getattr(space, "high", 1))), dtype.replace("float64", "float32")
    return Part(
        shape=shape, dtype=dtype, image=True, high=high if 0 < high < 2**16 else 1.0, path=path
    )


def _is_image(shape: tuple[int, ...], dtype: str) -> bool:
    """A grid with channels, a stack of those, or a grey picture of bytes."""
    has_axes = len(shape) in (3, 4) or (len(shape) == 2 and dtype == "uint8")
    return has_axes and sorted(shape[-3:])[-2] >= _LEAST_SIDE


def _is_flattenable(space: spaces.Space[Any]) -> bool:
    try:
        return space.is_np_flattenable
    except NotImplementedError:
        return False


def _first_and_last(space: "spaces.Discrete[Any] | spaces.MultiDiscrete") -> tuple[Array, Array]:
    first = np.ravel(space.start)
    return first, first + np.ravel(
        space.n if isinstance(space, spaces.Discrete) else space.nvec
    ) - 1
