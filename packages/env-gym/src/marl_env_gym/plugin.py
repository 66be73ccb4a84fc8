"""Registration."""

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
        )
    ]
