"""The settings of `dqn`."""

from typing import Literal

from attrs import frozen
from attrs.validators import gt, le

from marl_algo_common import usual
from marl_core import Choice, setting


@frozen(kw_only=True)
class DqnSettings:
    """Settings of the learner `dqn`."""

    encoder: Choice = usual("encoder")
    hidden: tuple[int, ...] = usual("hidden", (128, 128))
    dueling: bool = setting(
        True, "Use a dueling head, which adds a state's value to each action's advantage."
    )
    double_q: bool = usual("double_q", True)
    loss: Literal["huber", "squared"] = setting("squared", "Loss on the TD error.")
    batch_size: int = usual("batch_size", 128)
    learning_rate: float = usual("learning_rate", 1e-3)
    final_rate_share: float = usual("final_rate_share", 0.03)
    max_gradient_norm: float = usual("max_gradient_norm", 0.0)
    discount: float = usual("discount", 0.99)
    target_rate: float = usual("target_rate", 0.02)
    warmup_steps: int = usual("warmup_steps", 2_000)
    standardise: bool = usual("standardise", True)
    updates_per_step: float = usual("updates_per_step", 0.25)
    exploration: tuple[float, float] = usual("exploration", (1.0, 0.05))
    exploration_share: float = setting(
        0.2,
        "Fraction of the run over which epsilon falls.",
        gt(0),
        le(1),
        known_as="exploration_fraction",
    )
    compiled: bool = usual("compiled", True)
    target: Choice = usual("target", "greedy")
    after_update: Choice | None = usual("after_update")
