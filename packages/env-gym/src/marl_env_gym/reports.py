"""What a task tells an agent beside its observation: its legal actions, and its success."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from marl_core import Array, UsageError
from marl_env_gym.actions import flat_mask

MASK = "action_mask"
_SUCCESS_KEYS = ("success", "is_success")


def split_mask(space: spaces.Space[Any], observation: Any, info: Any) -> tuple[Any, Any]:
    """The observation as `space` declares it, and any mask that came with it or in `info`."""
    if isinstance(observation, np.ndarray) or not (
        isinstance(observation, Mapping) and MASK in observation
    ):
        return observation, info.get(MASK) if info and isinstance(info, Mapping) else None
    rest = [key for key in observation if key != MASK]
    declared = isinstance(space, spaces.Dict) and space.keys() <= observation.keys()
    if not declared and len(rest) == 1:  # the space is that of the inner observation alone
        return observation[rest[0]], observation[MASK]
    return observation, observation[MASK]


def checked_mask(
    space: spaces.Space[Any], mask: Any, agent: str, *, ended: bool, apart: bool = False
) -> Array:
    """[choices] bool. `agent` names its owner in errors."""
    legal = flat_mask(space, mask, apart=apart)
    if legal is None:
        raise UsageError(
            f"The action mask of {agent} must have one flag for each choice in {space}."
        )
    if not (ended or legal.any()):
        raise UsageError(
            f"In this task, {agent} is alive but has no legal action. "
            "Give it one that does nothing."
        )
    return legal


def success_in(*infos: Any) -> float:
    """1 or 0 as the first `info` to mention it says, and NaN if none does."""
    for info in infos:
        for key in _SUCCESS_KEYS if info and isinstance(info, Mapping) else ():
            if info.get(key) is not None:
                return float(np.all(info[key]))
    return np.nan


def flat_info(info: Any) -> dict[str, Any]:
    """With `/` between nested keys."""
    flat: dict[str, Any] = {}
    for key, value in info.items() if isinstance(info, Mapping) else ():
        inner = flat_info(value)
        flat |= {f"{key}/{k}": v for k, v in inner.items()} if inner else {str(key): value}
    return flat


def values_in(keys: Sequence[str], *infos: Any) -> Array:
    """[keys]: each one's mean over the `infos` that have it, and NaN if none does."""
    values, flats = np.full(len(keys), np.nan), list(map(flat_info, infos))
    for place, key in enumerate(keys):
        found = [info[key] for info in flats if info.get(key) is not None]
        try:
            values[place] = (
                np.mean([np.asarray(x, float).item() for x in found]) if found else np.nan
            )
        except (TypeError, ValueError) as error:
            raise UsageError(
                f"info['{key}'] is {found[0]!r:.60}, and a metric is one number."
            ) from error
    return values
