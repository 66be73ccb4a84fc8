"""Registration."""

from marl_core import Chart, Component, hookimpl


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
    ]


@hookimpl
def marl_charts() -> list[Chart]:
    return [
        Chart("Policy entropy", "ppo/entropy", "It falls as the policy becomes sure."),
        Chart(
            "Size of updates", "ppo/kl", "KL divergence from the policy that gathered the rollout."
        ),
    ]
