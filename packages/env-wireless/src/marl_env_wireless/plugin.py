"""Registration."""

from marl_core import Chart, Component, hookimpl

_OFFERS = [
    ("env", "wireless", "env:WirelessEnv", "Semantic and bit-rate users share one cell"),
    (
        "shaper",
        "coopetition",
        "coopetition:Coopetition",
        "Blends cooperation and competition by QoE",
    ),
    (
        "policy",
        "equal-allocation",
        "heuristics:EqualAllocation",
        "Half of everything to each group",
    ),
    (
        "policy",
        "best-constant",
        "heuristics:BestConstant",
        "The allocation that is best on average",
    ),
    (
        "policy",
        "grid-oracle",
        "heuristics:GridOracle",
        "The best of 3,564 allocations at each step",
    ),
    ("command", "wireless", "commands:app", "Run the eight-scenario wireless study."),
]


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(kind, name, f"marl_env_wireless.{target}", text)
        for kind, name, target, text in _OFFERS
    ]


@hookimpl
def marl_charts() -> list[Chart]:
    return [Chart("λ", "coopetition/lambda", "The cooperative reward's weight in the blend.")]
