"""Registration."""

from pathlib import Path

from marl_core import Chart, Component, hookimpl

PRESETS = {
    "ace-demo": "ACE on Reacher, in a minute or two",
    "ace-cheetah": "ACE on HalfCheetah for 100,000 steps",
    "ace-drawer": "ACE on Meta-World's drawer-close for 50,000 steps",
    "ace-paper": "The ACE authors' settings, for a GPU",
}


@hookimpl
def marl_components() -> list[Component]:
    folder = Path(__file__).parent / "presets"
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
        *(
            Component("preset", name, folder / f"{name}.toml", text)
            for name, text in PRESETS.items()
        ),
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
            "Dormant units",
            "dormancy/ratio",
            "The share of units that gradients hardly reach; resets follow it.",
        ),
    ]
