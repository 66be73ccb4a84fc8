"""Registration."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from marl_core import Chart, Component, Kind, Outdated, hookimpl

if TYPE_CHECKING:
    from marl_core import Env, Policy, RewardShaper, Stats
    from marl_core.toolkit import Ranks


COMPONENTS = (  # the kind, the name, the place and the summary
    ("encoder", "mlp", "encoders.mlp:Mlp", "Dense layers, with optional LayerNorm"),
    ("encoder", "cnn", "encoders.cnn:Cnn", "Convolutions for images, joined with any vector"),
    ("encoder", "gru", "encoders.gru:Gru", "Dense layers and a GRU, for memory"),
    ("encoder", "gnn", "encoders.gnn:Gnn", "Message passing along the edges between agents"),
    ("buffer", "replay", "buffers.replay:Replay", "Uniform replay of the latest transitions"),
    (
        "buffer",
        "prioritised",
        "buffers.prioritised:PrioritisedReplay",
        "Prioritised replay, also of graphs of any size",
    ),
    (
        "buffer",
        "episodes",
        "buffers.episodes:EpisodeReplay",
        "Uniform replay of the latest whole episodes",
    ),
    (
        "buffer",
        "rollout",
        "buffers.rollout:RolloutBuffer",
        "On-policy steps, with advantages that follow parents",
    ),
    ("target", "greedy", "targets:Greedy", "The value of the greedy action"),
    ("target", "smoothed", "targets:Smoothed", "TD3's value of the greedy action plus noise"),
    ("measure", "q-bias", "fixed_state_bias:FixedStateBias", "Q less the return, on fixed states"),
    ("command", "export", "onnx_export:command", "Write a trained policy as an ONNX file."),
)


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(kind, name, f"marl_algo_common.{place}", summary)
        for kind, name, place, summary in COMPONENTS
    ]


@hookimpl
def marl_kinds() -> list[Kind]:
    return [
        Kind("encoder", ("forward",), "marl_algo_common.checks.encoders:CHECKS"),
        Kind("target", ("value",), "marl_algo_common.checks.learner_parts:TARGET_CHECKS"),
        Kind(
            "after-update",
            ("after_update",),
            "marl_algo_common.checks.learner_parts:AFTER_UPDATE_CHECKS",
        ),
        Kind(
            "entropy", ("observe", "state"), "marl_algo_common.checks.learner_parts:ENTROPY_CHECKS"
        ),
    ]


@hookimpl
def marl_ranks() -> Ranks:
    from marl_algo_common.ranks import TorchRanks

    return TorchRanks()


@hookimpl
def marl_upgrade(outdated: Outdated) -> None:
    from marl_algo_common.migrations import upgrade

    upgrade(outdated)


@hookimpl
def marl_evaluation(
    policy: Policy,
    make_env: Callable[[int], Env],
    make_shapers: Callable[[int], Sequence[RewardShaper]],
) -> Stats | None:
    from marl_algo_common.q_bias import EPISODES, Predicting, measure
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
