"""Registration."""

from pathlib import Path

from marl_core import Chart, Component, hookimpl


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(
            "learner", "qsim", "marl_algo_qsim.qsim:Qsim", "VDN or QMIX with a smoothed target"
        ),
        Component(
            "target",
            "qsim-sampled",
            "marl_algo_qsim.sampled:Sampled",
            "The best of some joint actions, each averaged with those like it",
        ),
        Component(
            "target",
            "qsim-neighbourhood",
            "marl_algo_qsim.neighbourhood:Neighbourhood",
            "The mean over single agents' deviations, weighted by likeness",
        ),
        Component(
            "preset",
            "qsim-paper",
            Path(__file__).with_name("presets") / "qsim-paper.toml",
            "The published settings, on the battle map 8m",
        ),
    ]


@hookimpl
def marl_charts() -> list[Chart]:
    return [
        Chart("Weight of the greedy action", "qsim/greedy_weight", "At 1, nothing is smoothed."),
        Chart(
            "Smoothing",
            "qsim/lowering",
            "How far the target lies below the plain maximum, in the learner's units.",
        ),
    ]
