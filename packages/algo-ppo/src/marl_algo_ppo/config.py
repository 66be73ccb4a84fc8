"""The settings of `ppo`, `mappo` and the buffer `rollout`."""

from typing import Literal

from attrs import frozen
from attrs.validators import deep_iterable, ge, gt, le, min_len

from marl_core import setting


@frozen(kw_only=True)
class PpoSettings:
    hidden: tuple[int, ...] = setting(
        (64, 64),
        "Widths of the actor's and the critic's tanh layers.",
        min_len(1),
        deep_iterable(ge(1)),
    )
    rollout_steps: int = setting(1_024, "Steps of single copies between updates.", ge(1))
    epochs: int = setting(8, "Passes over each rollout.", ge(1))
    batch_size: int = setting(128, "Steps in a minibatch, each with all of its agents.", ge(1))
    learning_rate: float = setting(1e-3, "Adam's, at the start.", gt(0))
    final_rate_share: float = setting(0.1, "The share of it left at the run's end.", gt(0), le(1))
    clip: float = setting(0.2, "ε, the reach of the probability ratio.", gt(0))
    value_clip: float | None = setting(None, "The reach of a value's change.", gt(0))
    value_weight: float = setting(0.5, "Of the value loss.", ge(0))
    entropy_weight: float = setting(0.0, "Of the entropy bonus.", ge(0))
    max_gradient_norm: float = setting(0.5, "Gradients are scaled down to this.", gt(0))
    initial_std: float = setting(0.6, "Of continuous actions, scaled to [−1, 1].", gt(0))
    normalise_values: bool = setting(True, "The critic predicts returns in units of their spread.")


@frozen(kw_only=True)
class RolloutSettings:
    discount: float = setting(0.99, "γ.", ge(0), le(1))
    trace_decay: float = setting(0.95, "GAE's λ.", ge(0), le(1))
    global_weight: float = setting(
        0.0, "The share of the copy's mean outcome beside an agent's own.", ge(0), le(1)
    )
    form: Literal["plain", "authors"] = setting(
        "plain", "Mix advantages; or, as ASMR++'s code does, mix returns and scale by team growth."
    )
