"""Registration."""

from marl_core import Chart, Component, hookimpl

_OFFERS = [
    ("env", "cvrp", "env:CvrpEnv", "Capacitated vehicle routing, from many starts, with regret"),
    (
        "policy",
        "nearest-neighbour",
        "heuristics:NearestNeighbour",
        "The nearest customer that fits",
    ),
    ("policy", "savings", "heuristics:Savings", "Clarke and Wright's savings algorithm"),
    (
        "env",
        "cvrp-search",
        "search_env:SearchEnv",
        "Steering a ruin-and-recreate search for routes",
    ),
    ("policy", "sisr", "search_env:PublishedSearch", "The search with its published constants"),
    (
        "policy",
        "sisr-tuned",
        "search_env:TunedSearch",
        "The search with the constants of cvrp solve",
    ),
    ("command", "cvrp", "commands:app", "Solve routing files, or verify a solution."),
]


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(kind, name, f"marl_env_cvrp.{target}", text)
        for kind, name, target, text in _OFFERS
    ]


@hookimpl
def marl_charts() -> list[Chart]:
    return [Chart("Regrets", "train/regrets", "Moves undone in a training rollout.")]
