"""Registration."""

from pathlib import Path

from marl_core import Chart, Component, hookimpl, shipped_files


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(
            "entropy",
            "causal-weights",
            "marl_algo_ace.causal_weights:CausalWeights",
            "More entropy for the action dimensions that drive the reward",
        ),
        Component(
            "after-update",
            "dormancy-resets",
            "marl_algo_ace.dormancy_resets:DormancyResets",
            "Soft resets, as strong as the share of dormant neurons",
        ),
        Component(
            "learner",
            "ace",
            "marl_algo_ace.ace:Ace",
            "SAC with causality-aware entropy and soft resets",
        ),
        *shipped_files("preset", Path(__file__).with_name("presets")),
        *shipped_files("sweep", Path(__file__).with_name("studies")),
    ]


@hookimpl
def marl_charts() -> list[Chart]:
    return [
        Chart(
            "Causal weights",
            "causal/weight_*",
            "Each action dimension's effect on the reward, which scales its entropy bonus.",
        ),
        Chart(
            "Causal effects",
            "causal/effect_*",
            "Those effects, signed. One that does nothing is at zero.",
        ),
        Chart(
            "Spread of the weights",
            "causal/spread",
            "The largest less the least. At 0, the entropy is SAC's.",
        ),
        Chart(
            "Dormant units",
            "dormancy/ratio",
            "The share of units that gradients hardly reach; resets follow it.",
        ),
    ]
