"""Registration."""

from collections.abc import Callable
from importlib.util import find_spec

from marl_core import Component, Outdated, hookimpl


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(
            "env",
            "gym:",
            "marl_env_gym.env:GymEnv",
            "Any installed Gymnasium task, as gym:ID",
            examples=("gym:Pendulum-v1", "gym:CartPole-v1"),
        ),
        Component(
            "env",
            "pettingzoo:",
            "marl_env_gym.env:PettingZooEnv",
            "Any parallel PettingZoo task, as pettingzoo:MODULE",
            examples=("pettingzoo:mpe2.simple_speaker_listener_v4",) if find_spec("mpe2") else (),
        ),
    ]


@hookimpl
def marl_env_class(make: Callable[..., object]) -> type | None:
    from marl_env_gym.made import env_class_for

    return env_class_for(make)


@hookimpl
def marl_upgrade(outdated: Outdated) -> None:
    """Before format 3, observations and choices were always flattened, and a team was one group."""
    if outdated.kind == "env" and outdated.table["name"].startswith(("gym:", "pettingzoo:")):
        outdated.table.setdefault("flatten", True)
        outdated.table.setdefault("grouping", "one")
