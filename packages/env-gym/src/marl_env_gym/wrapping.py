"""Applying the wrappers that `env.wrappers` names."""

import importlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, cast

import gymnasium.wrappers

from marl_core import UsageError
from marl_core.toolkit import import_own, suggestion

_NORMALISERS = gymnasium.wrappers.NormalizeObservation, gymnasium.wrappers.NormalizeReward


def wrapped(task: Any, wrappers: Sequence[Any] | None) -> Any:
    for entry in wrappers or ():
        arguments = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
        name = arguments.pop("name", None)
        if not isinstance(name, str) or name.startswith("local:"):
            raise UsageError(
                "Each of env.wrappers is a name, or a table with a `name` and arguments. From "
                "Python, you can also pass a function that makes the wrapped task."
            )
        wrapper = _find(name, task)
        try:  # TOML has only lists, where wrappers insist on tuples for shapes
            task = wrapper(
                task, **{k: tuple(v) if k == "shape" else v for k, v in arguments.items()}
            )
        except Exception as error:
            raise UsageError(
                f"The wrapper '{name}' can't be applied with {arguments}. "
                f"{type(error).__name__}: {error}"
            ) from error
    for layer in layers_of(task):
        if isinstance(layer, _NORMALISERS) and layer.update_running_mean:
            raise UsageError(
                f"Leave out the wrapper {type(layer).__name__}, and any clipping after it. Its "
                "statistics would be in no saved policy, and scores would be wrong. Learners such "
                "as ppo and dqn normalise by themselves, and the shaper 'scale' scales rewards."
            )
    return task


def layers_of(task: Any) -> Iterator[Any]:
    """The task, and each that it wraps."""
    while task is not None:
        yield task
        inner = (
            vars(task).get("env", vars(task).get("_task")) if hasattr(task, "__dict__") else None
        )
        task = inner if hasattr(inner, "step") and inner is not task else None


def _find(name: str, task: Any) -> Callable[..., Any]:
    """Gymnasium's own by name, MiniGrid's on its tasks, and any other as `module:name`."""
    module, _, attribute = name.rpartition(":")
    places = [import_own(module) if module else gymnasium.wrappers]
    if not module and type(task.unwrapped).__module__.startswith("minigrid."):
        places.append(importlib.import_module("minigrid.wrappers"))
    known = {
        key: value
        for place in places
        for key, value in vars(place).items()
        if callable(value) and not key.startswith("_")
    }
    if attribute not in known:
        raise UsageError(f"There is no wrapper '{name}'. {suggestion(attribute, known)}")
    return cast("Callable[..., Any]", known[attribute])
