"""Registration."""

from pathlib import Path

from marl_core import Component, hookimpl

PRESETS = {
    "wireless-comaddpg": "Co-MADDPG with a dynamic λ",
    "wireless-cooperative": "Baseline: λ = 1",
    "wireless-competitive": "Baseline: λ = 0",
    "wireless-fixed": "Baseline: λ = 0.5",
    "wireless-iddpg": "Baseline: independent DDPG",
    "wireless-dqn": "Baseline: one DQN agent with 48 allocations",
    "wireless-semantic-only": "Baseline: the leader learns alone, and the follower gets the rest",
    "comaddpg-paper": "The published networks, length and environment",
}


@hookimpl
def marl_components() -> list[Component]:
    presets = Path(__file__).with_name("presets")
    return [
        Component(
            "learner",
            "co-maddpg",
            "marl_algo_comaddpg.comaddpg:CoMaddpg",
            "MADDPG in which the leader learns against updated followers",
        ),
        *(
            Component("preset", name, presets / f"{name}.toml", text)
            for name, text in PRESETS.items()
        ),
    ]
