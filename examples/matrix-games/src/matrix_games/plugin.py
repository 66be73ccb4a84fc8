"""Registration."""

from marl_core import Component, hookimpl


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(
            "env",
            "matrix-game",
            "matrix_games.env:MatrixGame",
            "Two agents choose once, and share a payoff",
        )
    ]
