"""Registration."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from marl_core import Chart, Component, hookimpl

if TYPE_CHECKING:
    from marl_core import Env, Policy, RewardShaper, Stats


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(
            "buffer",
            "replay",
            "marl_algo_common.replay:Replay",
            "Uniform replay of the latest transitions",
        ),
        Component(
            "target", "greedy", "marl_algo_common.targets:Greedy", "The value of the greedy action"
        ),
        Component(
            "command",
            "export",
            "marl_algo_common.exporting:command",
            "Write a trained policy as an ONNX file.",
        ),
    ]


@hookimpl
def marl_evaluation(
    policy: Policy,
    make_env: Callable[[int], Env],
    make_shapers: Callable[[int], Sequence[RewardShaper]],
) -> Stats | None:
    from marl_algo_common.overestimation import EPISODES, Predicting, measure
    from marl_core.toolkit import closing

    if not isinstance(policy, Predicting):
        return None
    env = make_env(EPISODES)
    with closing(env):
        return measure(policy, env, make_shapers(EPISODES))


@hookimpl
def marl_charts() -> list[Chart]:
    return [
        Chart(
            "Q and the return",
            "q/value/*",
            "What the frozen policy predicts, and the discounted return that it then collects.",
        ),
        Chart(
            "Q bias",
            "q/bias",
            "Q minus the return. Above zero, it overestimates.",
            lower_is_better=True,
        ),
        Chart(
            "Q over the return",
            "q/ratio",
            "Only where the return is positive.",
            lower_is_better=True,
        ),
    ]
