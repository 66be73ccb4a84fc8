"""Registration."""

from pathlib import Path

from marl_core import Component, hookimpl

LEARNERS = {
    "iql": ("Iql", "Independent Q-learning, with shared weights"),
    "vdn": ("Vdn", "A team's value as the sum of its agents' utilities"),
    "qmix": ("Qmix", "A team's value as a monotonic mixture of them"),
}
PRESETS = {
    "qmix-foraging": "Cooperative foraging, with the extra lbforaging of marl-env-gym",
    "qmix-paper": "The published settings, on the battle map 8m",
}


@hookimpl
def marl_components() -> list[Component]:
    presets = Path(__file__).with_name("presets")
    return [
        *(
            Component("learner", name, f"marl_algo_qmix.qmix:{cls}", text)
            for name, (cls, text) in LEARNERS.items()
        ),
        *(
            Component("preset", name, presets / f"{name}.toml", text)
            for name, text in PRESETS.items()
        ),
    ]
