"""Observations and actions in a task's own form, which may have named parts."""

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from marl_core.contracts.records import Array, Part


def feature_slices(parts: Mapping[str, Part]) -> dict[str, slice]:
    """Where each part that is no image lies in a row's features."""
    slices, start = {}, 0
    for name, part in parts.items():
        if not part.image:
            slices[name], start = slice(start, start + part.size), start + part.size
    return slices


def split_observation(
    parts: Mapping[str, Part], observation: Any
) -> tuple[Array, dict[str, Array]]:
    """Features [..., features] and images, from a task's own observation or a batch of them."""
    flats, images = [], {}
    leading: tuple[int, ...] = ()
    for name, part in parts.items():
        value = np.asarray(functools.reduce(operator.getitem, part.path, observation))
        leading = value.shape[: value.ndim - len(part.shape)]
        if value.shape != leading + part.shape:
            raise ValueError(f"'{name}' has shape {value.shape}, and should have {part.shape}")
        if part.image:
            images[name] = np.array(value, part.dtype, order="C")
        elif part.choices:
            flats.append(_one_hot(name, part, value.reshape(*leading, -1)))
        else:
            flats.append(value.reshape(*leading, -1))
    with np.errstate(over="ignore"):  # the loop reports the infinity, with its origin
        return np.concatenate([np.zeros((*leading, 0)), *flats], -1, dtype=np.float32), images


def _one_hot(name: str, part: Part, values: Array) -> Array:
    owner = np.arange(len(part.choices)).repeat(part.choices)
    choices = np.concatenate([np.arange(count) for count in part.choices])
    hot: Array = (values - (part.starts or 0))[..., owner] == choices
    if hot.sum() != values.size:
        raise ValueError(f"'{name}' holds {values.ravel()[:8]}, which is outside its space")
    return hot


def nested_action(parts: Sequence[Part], flat: Array) -> Any:
    """The task's Dict or Tuple, from its parts end to end in the last axis."""
    tree: dict[Any, Any] = {}
    ends = np.cumsum([part.size for part in parts])[:-1]
    for part, values in zip(parts, np.split(flat, ends, axis=-1), strict=True):
        node = functools.reduce(lambda node, key: node.setdefault(key, {}), part.path[:-1], tree)
        node[part.path[-1]] = values.reshape(flat.shape[:-1] + part.shape).astype(part.dtype)[()]
    return _with_tuples(tree)


def _with_tuples(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    children = {key: _with_tuples(child) for key, child in node.items()}
    return tuple(children.values()) if all(type(key) is int for key in node) else children
