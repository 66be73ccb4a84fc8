"""From a task's name to a Gymnasium environment, or to what must be installed first."""

import importlib
import importlib.util
import warnings
from collections.abc import Callable, Mapping
from typing import Any, cast

import gymnasium

from marl_core import UsageError
from marl_core.toolkit import import_own, missing_extra, suggestion

PACKAGE = "marl-env-gym"

_SUITES = {  # how IDs begin: the extra, the modules that it brings, the module that registers tasks
    "dm_control/": ("dm-control", ("dm_control", "shimmy"), "shimmy"),
    "metaworld/": ("metaworld", ("metaworld",), "marl_env_gym.metaworld_tasks"),
    "Foraging-": ("lbforaging", ("lbforaging",), "lbforaging"),
    "rware-": ("rware", ("rware",), "rware"),
    "metaworld-sparse/": ("metaworld", ("metaworld",), "marl_env_gym.metaworld_tasks"),
}
_SIMULATORS = {  # where a built-in task's code lies: the extra, and the module that it brings
    "gymnasium.envs.mujoco": ("mujoco", "mujoco"),
    "gymnasium.envs.box2d": ("box2d", "Box2D"),
}


def find_task(task: str) -> gymnasium.envs.registration.EnvSpec:
    """`task` is "ID", or "module:ID" for a module that registers the task."""
    module, _, task_id = task.rpartition(":")
    if module:
        import_own(module)
    elif suite := next((s for start, s in _SUITES.items() if task_id.startswith(start)), None):
        extra, needed, registrar = suite
        _require(task, extra, *needed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="glfw")  # no display; only drawing needs one
            importlib.import_module(registrar)
    if task_id not in gymnasium.registry:
        known = [f"gym:{name}" for name in gymnasium.registry]
        raise UsageError(
            f"Gymnasium has no task '{task_id}'. {suggestion(f'gym:{task_id}', known)} "
            "A task that another module registers is written gym:MODULE:ID."
        )
    spec = gymnasium.registry[task_id]
    for place, (extra, needed_module) in _SIMULATORS.items():
        if str(spec.entry_point).startswith(place):
            _require(task, extra, needed_module)
    if module and isinstance(spec.entry_point, str):  # its class may be in another own module
        import_own(spec.entry_point.partition(":")[0])
    return spec


def make_task(
    spec: gymnasium.envs.registration.EnvSpec,
    max_episode_steps: int | None,
    kwargs: Mapping[str, Any],
) -> gymnasium.Env[Any, Any]:
    try:
        return gymnasium.make(spec, max_episode_steps, disable_env_checker=True, **kwargs)
    except Exception as error:
        given = f" with env.kwargs {dict(kwargs)}" if kwargs else ""
        reason = str(error).partition(" was raised from the environment creator")[0]
        raise UsageError(
            f"'{spec.id}' could not be made{given}. {type(error).__name__}: {reason}"
        ) from error


def find_parallel(module: str) -> Callable[..., Any]:
    """The `parallel_env` of a PettingZoo task's module."""
    if module.startswith(("mpe2.", "pettingzoo.")) and not importlib.util.find_spec(
        module.partition(".")[0]
    ):
        raise missing_extra(f"'pettingzoo:{module}'", PACKAGE, "pettingzoo")
    found = import_own(module)
    if hasattr(found, "parallel_env"):
        return cast("Callable[..., Any]", found.parallel_env)
    if hasattr(found, "env"):
        raise UsageError(
            f"'{module}' is turn-based, and here all agents act at once. If its state changes only "
            "once a round, give it a `parallel_env` with pettingzoo.utils.aec_to_parallel."
        )
    raise UsageError(
        f"'{module}' has no `parallel_env`. Name a module such as mpe2.simple_spread_v4."
    )


def _require(task: str, extra: str, *modules: str) -> None:
    if not all(importlib.util.find_spec(module) for module in modules):
        raise missing_extra(f"'gym:{task}'", PACKAGE, extra)
