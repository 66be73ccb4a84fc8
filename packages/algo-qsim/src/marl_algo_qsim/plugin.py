"""Registration."""

from pathlib import Path

from marl_core import Chart, Component, Kind, hookimpl, shipped_files

COMPONENTS = (  # the kind, the name, the place and the summary
    ("learner", "qsim", "qsim:Qsim", "VDN or QMIX with a smoothed target"),
    ("learner", "qsim-mappo", "mappo:QsimMappo", "MAPPO that bootstraps from smoothed values"),
    (
        "target",
        "qsim-sampled",
        "sampled:Sampled",
        "The best of some joint actions, each averaged with those like it",
    ),
    (
        "target",
        "qsim-neighbourhood",
        "neighbourhood:Neighbourhood",
        "The mean over single agents' deviations, weighted by likeness",
    ),
    ("target", "qsim-hierarchical", "grouped:Hierarchical", "Smooths within groups of agents"),
    ("target", "qsim-decentralised", "grouped:Decentralised", "Each agent smooths its own actions"),
    ("target", "qsim-uncertain", "uncertain:Uncertain", "Smooths less where an ensemble is unsure"),
    ("similarity", "gaussian", "similarities:Gaussian", "Falls with the distance between actions"),
    ("similarity", "cosine", "similarities:Cosine", "The cosine of one-hot or continuous actions"),
    ("similarity", "id-cosine", "similarities:IdCosine", "The cosine of the actions' numbers"),
    ("similarity", "policy", "similarities:ByPolicy", "Actions that are as likely are alike"),
    ("similarity", "effect", "effects:ByEffect", "Actions with like predicted effects are alike"),
    ("similarity", "learned", "learned_similarity:Learned", "A network learns which values agree"),
)


@hookimpl
def marl_components() -> list[Component]:
    return [
        *(
            Component(kind, name, f"marl_algo_qsim.{place}", text)
            for kind, name, place, text in COMPONENTS
        ),
        *shipped_files("preset", Path(__file__).with_name("presets")),
        *shipped_files("sweep", Path(__file__).with_name("studies")),
    ]


@hookimpl
def marl_kinds() -> list[Kind]:
    return [Kind("similarity", ("similarities",), "marl_algo_qsim.checks:CHECKS")]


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
