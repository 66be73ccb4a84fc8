"""Registration."""

from pathlib import Path

from marl_core import Chart, Component, hookimpl, shipped_files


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
        *shipped_files("preset", Path(__file__).with_name("presets")),
        *shipped_files("sweep", Path(__file__).with_name("studies")),
    ]


@hookimpl
def marl_charts() -> list[Chart]:
    return [
        Chart("Tour entropy", "pomo/entropy", "Minus the log-probability of a sampled rollout.")
    ]
