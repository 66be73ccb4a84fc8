"""Registration."""

from pathlib import Path

from marl_core import Chart, Component, hookimpl

PRESETS = {
    "pomo-20": "Uniform instances of 20 customers, in minutes",
    "pomo-50": "Uniform instances of 50 customers, in under half an hour",
    "pomo-shipped": "Trains the policy pomo-cvrp",
    "pomo-paper": "The POMO and LCH-Regret papers' settings, for a GPU",
}


@hookimpl
def marl_components() -> list[Component]:
    here = Path(__file__).parent
    return [
        Component(
            "learner", "pomo", "marl_algo_pomo.pomo:Pomo", "Multi-start REINFORCE for routing"
        ),
        Component(
            "policy",
            "pomo-cvrp",
            here / "policies" / "cvrp.safetensors",
            "Trained on varied routing instances of mixed sizes",
        ),
        *(
            Component("preset", name, here / "presets" / f"{name}.toml", text)
            for name, text in PRESETS.items()
        ),
    ]


@hookimpl
def marl_charts() -> list[Chart]:
    return [
        Chart("Tour entropy", "pomo/entropy", "Minus the log-probability of a sampled rollout.")
    ]
