"""Registration."""

from marl_core import Component, hookimpl


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(
            "learner",
            "dqn",
            "marl_algo_dqn.dqn:Dqn",
            "Double DQN with a dueling head, shared by all agents",
        ),
    ]
