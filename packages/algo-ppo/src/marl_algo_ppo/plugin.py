"""Registration."""

from marl_core import Component, hookimpl


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(
            "learner",
            "ppo",
            "marl_algo_ppo.ppo:Ppo",
            "Proximal policy optimisation, shared by all agents",
        ),
        Component(
            "learner",
            "mappo",
            "marl_algo_ppo.ppo:Mappo",
            "PPO with a critic that sees the whole team",
        ),
        Component(
            "buffer",
            "rollout",
            "marl_algo_ppo.rollout:RolloutBuffer",
            "On-policy steps, with advantages that follow parents",
        ),
    ]
