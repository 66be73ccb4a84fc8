"""Registration."""

from marl_core import Component, hookimpl


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(
            "env",
            "battle",
            "marl_env_battle.env:BattleEnv",
            "A team of units fights a scripted one",
        ),
        Component(
            "policy",
            "focus-fire",
            "marl_env_battle.heuristics:FocusFire",
            "All attack the weakest enemy",
        ),
    ]
