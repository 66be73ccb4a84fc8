"""Registration."""

from importlib.util import find_spec

from marl_core import Component, hookimpl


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
