"""Registration."""

from pathlib import Path

from marl_core import Component, hookimpl, shipped_files

LEARNERS = {
    "iql": ("Iql", "Independent Q-learning, with shared weights"),
    "vdn": ("Vdn", "A team's value as the sum of its agents' utilities"),
    "qmix": ("Qmix", "A team's value as a monotonic mixture of them"),
}


@hookimpl
def marl_components() -> list[Component]:
    return [
        *(
            Component("learner", name, f"marl_algo_qmix.qmix:{cls}", text)
            for name, (cls, text) in LEARNERS.items()
        ),
        *shipped_files("preset", Path(__file__).with_name("presets")),
    ]
