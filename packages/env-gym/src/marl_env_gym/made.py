"""Tasks that are given as a class or a function, and not by an ID."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

import gymnasium

from marl_core import UsageError
from marl_env_gym.config import GymSettings
from marl_env_gym.env import Adapter


class MadeEnv(Adapter):
    """A task that is given as a class or a function. A subclass sets `maker`."""

    Settings = GymSettings
    maker: ClassVar[Callable[..., Any]]

    def __init__(self, settings: GymSettings, copies: int) -> None:
        maker = type(self).maker
        name = getattr(maker, "__name__", "the task")
        latest: list[Any] = [None]

        def make(kwargs: dict[str, Any]) -> Any:
            _require_arguments(name, maker, kwargs)
            task = _require_task(name, maker(**kwargs))
            if (inner := getattr(task, "unwrapped", task)) is latest[0]:
                raise UsageError(
                    f"'{name}' gives the same task at each call. Have it make a new one."
                )
            latest[0] = inner
            if settings.max_episode_steps is None:
                return task
            if not isinstance(task, gymnasium.Env):
                raise UsageError("env.max_episode_steps is only for Gymnasium's tasks.")
            return gymnasium.wrappers.TimeLimit(task, settings.max_episode_steps)

        super().__init__(name, make, settings, copies, [maker])


def _require_arguments(name: str, maker: Callable[..., Any], kwargs: dict[str, Any]) -> None:
    try:
        inspect.signature(maker).bind(**kwargs)
    except TypeError as error:
        raise UsageError(f"'{name}' can't be called with env.kwargs {kwargs}: {error}.") from error


def _require_task(name: str, task: Any) -> Any:
    if isinstance(task, gymnasium.Env):
        return task
    if hasattr(task, "agent_iter"):
        remedy = "It is turn-based, and here all agents act at once. Give its `parallel_env`."
    elif hasattr(task, "num_envs"):
        remedy = "Make one task, not a vector of them, and set `copies` and `workers`."
    elif all(hasattr(task, key) for key in ("possible_agents", "reset", "step")):
        return task
    else:
        remedy = (
            "Have it return a gymnasium.Env, or a parallel PettingZoo task with `possible_agents`."
        )
    raise UsageError(
        f"'{name}' gave {type(task).__name__}, which is no environment that can be used. {remedy}"
    )


def env_class_for(maker: Callable[..., Any]) -> type | None:
    """None for a class that is no Gymnasium or PettingZoo task."""
    if isinstance(maker, type):
        bases = {base.__module__.partition(".")[0] for base in maker.__mro__}
        if bases.isdisjoint({"gymnasium", "pettingzoo"}):
            return None
    return type("MadeEnv", (MadeEnv,), {"maker": staticmethod(maker), "__doc__": maker.__doc__})
