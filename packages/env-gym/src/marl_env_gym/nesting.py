"""Dicts and Tuples of spaces, at any depth."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from marl_core import Array

Keys = tuple[str | int, ...]


def leaves(space: spaces.Space[Any], path: Keys = ()) -> Iterator[tuple[Keys, spaces.Space[Any]]]:
    """Each space that holds no others, with the keys that lead to it, in Gymnasium's order."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from leaves(inner, (*path, key))
    else:
        yield path, space


def at_path(value: Any, path: Keys) -> Any:
    for key in path:
        value = value[key]
    return value


def numbers_in(value: Any) -> Array:
    """All the numbers in nested dicts, lists and arrays, as one float32 vector."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple) and not all(map(np.isscalar, value)):
        return np.concatenate(list(map(numbers_in, value)))
    return np.array(value, np.float32).ravel()
