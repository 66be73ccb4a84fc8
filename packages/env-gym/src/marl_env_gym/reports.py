"""What a task tells an agent beside its observation: its legal actions, and its success."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from marl_core import Array, UsageError
from marl_env_gym.spaces import flat_mask

MASK = "action_mask"
_SUCCESS_KEYS = ("success", "is_success")


def split_mask(space: spaces.Space[Any], observation: Any, info: Any) -> tuple[Any, Any]:
    """The observation as `space` declares it, and any mask that came with it or in `info`."""
    if not (isinstance(observation, Mapping) and MASK in observation):
        return observation, info.get(MASK) if isinstance(info, Mapping) else None
    rest = [key for key in observation if key != MASK]
    declared = isinstance(space, spaces.Dict) and space.keys() <= observation.keys()
    if not declared and len(rest) == 1:  # the space is that of the inner observation alone
        return observation[rest[0]], observation[MASK]
    return observation, observation[MASK]


def checked_mask(space: spaces.Space[Any], mask: Any, agent: str, *, ended: bool) -> Array:
    """[choices] bool. `agent` names its owner in errors."""
    legal = flat_mask(space, mask)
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
        for key in _SUCCESS_KEYS:
            if isinstance(info, Mapping) and info.get(key) is not None:
                return float(np.all(info[key]))
    return np.nan
