"""What core itself offers, registered like any other plugin."""

from marl_core import Component, hookimpl


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(
            "policy",
            "random",
            f"{__name__}.random_policy:RandomPolicy",
            "Legal actions, drawn uniformly",
        ),
        Component("shaper", "scale", f"{__name__}.scale:Scale", "Rewards times a factor"),
        Component(
            "shaper", "team", f"{__name__}.team:TeamReward", "Each agent is paid its team's reward"
        ),
        Component("wrapper", "joint", f"{__name__}.joint:Joint", "A fixed team as one agent"),
        Component(
            "wrapper",
            "discretise",
            f"{__name__}.discretise:Discretise",
            "A grid of continuous actions",
        ),
        Component(
            "wrapper",
            "fixed-agent",
            f"{__name__}.fixed_agent:FixedAgent",
            "One agent's action is given",
        ),
        Component(
            "wrapper",
            "terminal-time-limit",
            f"{__name__}.terminal_time_limit:TerminalTimeLimit",
            "A time limit counts as a true ending",
        ),
    ]
