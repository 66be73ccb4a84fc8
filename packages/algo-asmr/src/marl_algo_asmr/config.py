"""The settings of `asmr` and `asmr-dqn`."""

from typing import Any

from attrs import frozen
from attrs.validators import deep_iterable, ge, gt, le, lt, min_len

from marl_algo_ppo import PpoSettings
from marl_core import setting

LOOP_DEFAULTS: dict[str, Any] = {
    "steps": 6_000,
    "copies": 4,
    "log_every": 240,
    "eval": {"every": 1_200, "copies": 4},
}
"""A step of a mesh is thousands of agents' steps, so runs are short."""

_WIDTH = "Of the nodes' and edges' hidden vectors."
_ROUNDS = "Of message passing."
_HEADS = "Widths of the heads' tanh layers."
_DROPOUT = "Share of edges left out of a gradient step."


@frozen(kw_only=True)
class AsmrSettings(PpoSettings):
    hidden: tuple[int, ...] = setting((32,), _HEADS, min_len(1), deep_iterable(ge(1)))
    rollout_steps: int = setting(48, "Steps of single meshes between updates.", ge(1))
    epochs: int = setting(3, "Passes over each rollout.", ge(1))
    batch_size: int = setting(8, "Graphs in a minibatch.", ge(1))
    normalise_values: bool = setting(False, "The critic predicts returns in units of their spread.")
    width: int = setting(32, _WIDTH, ge(1), le(4096))
    rounds: int = setting(2, _ROUNDS, ge(0), le(64))
    value_resolution: float = setting(
        0.0, "Values above this are judged by relative error; 0 for never.", ge(0)
    )
    shared: bool = setting(True, "Actor and critic share their message passing.")
    edge_dropout: float = setting(0.0, _DROPOUT, ge(0), lt(1))
    action_bias: float = setting(
        -1.5, "The first logit of all actions but 0; even odds of refining hit the limit."
    )


@frozen(kw_only=True)
class DqnSettings:
    hidden: tuple[int, ...] = setting((32,), _HEADS, min_len(1), deep_iterable(ge(1)))
    width: int = setting(32, _WIDTH, ge(1), le(4096))
    rounds: int = setting(2, _ROUNDS, ge(0), le(64))
    edge_dropout: float = setting(0.0, _DROPOUT, ge(0), lt(1))
    batch_size: int = setting(8, "Graphs in an update.", ge(1))
    learning_rate: float = setting(1e-3, "Adam's, at the start.", gt(0))
    final_rate_share: float = setting(0.1, "The share of it left at the run's end.", gt(0), le(1))
    discount: float = setting(1.0, "γ.", ge(0), le(1))
    target_rate: float = setting(0.02, "τ, how fast the target network follows.", gt(0), le(1))
    warmup_steps: int = setting(
        200, "Steps of random actions, which also fix the features' scales.", ge(1)
    )
    action_bias: float = setting(
        -2.0, "Added in exploration to the logits of all actions but 0, to keep meshes small."
    )
    updates_per_step: float = setting(0.5, "Updates for each step of one copy.", gt(0))
    value_resolution: float = setting(
        0.01, "Q-values above this are judged by relative error.", gt(0)
    )
    temperature: tuple[float, float] = setting(
        (0.1, 0.01),
        "Of Boltzmann exploration: at the start, and from half-way.",
        deep_iterable(gt(0)),
    )
    global_weight: float = setting(
        0.0, "The share of a graph's mean in rewards and Q-values.", ge(0), le(1)
    )
    mean_of_children: bool = setting(
        False, "As in ASMR++'s code: average children, and scale by growth."
    )
    max_gradient_norm: float = setting(1.0, "Gradients are scaled down to this.", gt(0))
