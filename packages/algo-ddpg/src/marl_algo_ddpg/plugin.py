"""Registration."""

from marl_core import Component, hookimpl


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(
            "learner", "ddpg", "marl_algo_ddpg.ddpg:Ddpg", "Deep deterministic policy gradient"
        ),
        Component(
            "learner",
            "td3",
            "marl_algo_ddpg.td3:Td3",
            "DDPG with twin critics, a delayed actor and a smoothed target",
        ),
        Component(
            "learner",
            "maddpg",
            "marl_algo_ddpg.maddpg:Maddpg",
            "DDPG with a critic of the whole team for each agent",
        ),
        Component(
            "learner", "iddpg", "marl_algo_ddpg.maddpg:Iddpg", "Independent DDPG for each agent"
        ),
    ]
