"""Registration."""

from pathlib import Path

from marl_core import Component, hookimpl

LEARNERS = {
    "co-maddpg": ("ddpg:CoMaddpg", "MADDPG in which the leader learns against updated followers"),
    "maddpg": ("ddpg:Maddpg", "DDPG with a critic of the whole team for each agent"),
    "iddpg": ("ddpg:Iddpg", "Independent DDPG for each agent"),
    "dqn": ("dqn:Dqn", "Double DQN for one agent"),
}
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
        *(
            Component("learner", name, f"marl_algo_comaddpg.{at}", text)
            for name, (at, text) in LEARNERS.items()
        ),
        *(
            Component("preset", name, presets / f"{name}.toml", text)
            for name, text in PRESETS.items()
        ),
    ]
