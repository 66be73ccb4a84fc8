"""From a task's name to a Gymnasium environment, or to what must be installed first."""

import importlib
import importlib.util
import pkgutil
import re
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, cast

import gymnasium

from marl_core import UsageError
from marl_core.toolkit import import_own, missing_extra, suggestion

PACKAGE = "marl-env-gym"

_SUITES = {  # how IDs begin: the extra, the modules that it brings, the module that registers tasks
    "dm_control/": ("dm-control", ("dm_control", "shimmy"), "shimmy"),
    "metaworld/": ("metaworld", ("metaworld",), "marl_env_gym.metaworld_tasks"),
    "Panda": ("panda", ("panda_gym",), "panda_gym"),
    **dict.fromkeys(
        ("AdroitHand", "HandManipulate", "HandReach", "Fetch"),
        ("robotics", ("gymnasium_robotics",), "gymnasium_robotics"),
    ),
    "MiniGrid-": ("minigrid", ("minigrid",), "minigrid"),
    "BabyAI-": ("minigrid", ("minigrid",), "minigrid"),
    "MinAtar/": ("minatar", ("minatar",), "marl_env_gym.minatar_tasks"),
    "ALE/": ("atari", ("ale_py", "cv2"), "ale_py"),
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
    elif suite := _suite_of(task_id):
        extra, needed, registrar = suite
        _require(f"gym:{task}", extra, *needed)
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
            _require(f"gym:{task}", extra, needed_module)
    if module and isinstance(spec.entry_point, str):  # its class may be in another own module
        import_own(spec.entry_point.partition(":")[0])
    return spec


def _suite_of(task_id: str) -> tuple[str, tuple[str, ...], str] | None:
    name = "ALE/" if task_id.endswith("NoFrameskip-v4") else task_id
    return next((suite for start, suite in _SUITES.items() if name.startswith(start)), None)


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


def is_registry_id(name: str) -> bool:
    return bool(re.fullmatch(r"(\w+/)?[\w-]+-v\d+|\w+/\w+", name))


def find_parallel(name: str) -> Callable[..., Any]:
    """What makes a PettingZoo task: from its ID, "module:ID" that registers it, or its module."""
    registrar, _, task_id = name.rpartition(":")
    if registrar or is_registry_id(task_id):
        return _registered(registrar, task_id)
    module = name
    if module.startswith(("mpe2.", "pettingzoo.")):
        _require(f"pettingzoo:{name}", "pettingzoo", module.partition(".")[0])
    found = _task_module(module)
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


def _task_module(name: str) -> Any:
    """It may exist only as an attribute, as in `from package import task_v1`."""
    package, _, last = name.rpartition(".")
    parent = import_own(package) if package else None
    stem, _, version = last.rpartition("_v")
    beside = [
        *dir(parent),
        *(one.name for one in pkgutil.iter_modules(getattr(parent, "__path__", []))),
    ]
    versions = [one for one in beside if re.fullmatch(rf"{re.escape(stem)}_v\d+", one)]
    if version.isdigit() and versions and last not in versions:
        newest = max(versions, key=lambda one: int(one.rpartition("_v")[2]))
        raise UsageError(
            f"'{name}' is not installed in that version. Use pettingzoo:{package}.{newest}."
        )
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # it prefers IDs
        try:
            return import_own(name)
        except UsageError as error:
            if parent and getattr(error.__cause__, "name", None) == name and hasattr(parent, last):
                return getattr(parent, last)
            raise


def _registered(registrar: str, task_id: str) -> Callable[..., Any]:
    _require(
        f"pettingzoo:{task_id}", "pettingzoo", "pettingzoo", *["mpe2"] * task_id.startswith("mpe/")
    )
    if registrar or task_id.startswith("mpe/"):
        import_own(registrar or "mpe2")
    pettingzoo = importlib.import_module("pettingzoo")
    known = getattr(pettingzoo, "parallel_registry", {})
    stem = re.sub(r"[-_]v\d+$", "", task_id)
    task_id = re.sub(r"_v(\d+)$", r"-v\1", task_id)
    if task_id in known:
        return partial(pettingzoo.make, "parallel", task_id)
    if task_id in getattr(pettingzoo, "aec_registry", ()):
        raise UsageError(f"'{task_id}' is turn-based, and here all agents act at once.")
    versions = [f"pettingzoo:{one}" for one in known if one.startswith(f"{stem}-v")]
    hint = (
        f"Use {versions[-1]}."
        if versions
        else suggestion(f"pettingzoo:{task_id}", [f"pettingzoo:{one}" for one in known])
    )
    raise UsageError(f"PettingZoo has no task '{task_id}'. {hint}")


def _require(task: str, extra: str, *modules: str) -> None:
    if not all(importlib.util.find_spec(module) for module in modules):
        raise missing_extra(f"'{task}'", PACKAGE, extra)
