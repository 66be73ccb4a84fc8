"""Registration."""

from marl_core import Chart, Component, hookimpl


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component("learner", "sac", "marl_algo_sac.sac:Sac", "Soft actor-critic"),
    ]


@hookimpl
def marl_charts() -> list[Chart]:
    return [Chart("Temperature", "sac/temperature", "The price of entropy.")]
