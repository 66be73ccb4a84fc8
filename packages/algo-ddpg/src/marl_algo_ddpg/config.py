"""The settings of `ddpg` and `td3`, and of `maddpg` and `iddpg`."""

from typing import Literal

from attrs import frozen
from attrs.validators import deep_iterable, ge, gt, le

from marl_algo_common import WIDTHS, Precision, usual, with_default
from marl_core import Choice, setting


@frozen(kw_only=True)
class DdpgSettings:
    """Settings of the learner `ddpg`."""

    encoder: Choice = usual("encoder")
    critic_encoder: Choice | None = usual("critic_encoder")
    hidden: tuple[int, ...] = usual("hidden", (256, 256))
    batch_size: int = usual("batch_size", 256)
    learning_rate: float = usual("learning_rate", 3e-4)
    final_rate_share: float = usual("final_rate_share", 1.0)
    discount: float = usual("discount", 0.99)
    target_rate: float = usual("target_rate", 0.005)
    warmup_steps: int = usual("warmup_steps", 1_000)
    updates_per_step: float = usual("updates_per_step", 1.0)
    actor_interval: int = usual("actor_interval", 1)
    compiled: bool = usual("compiled", True)
    precision: Precision = usual("precision")
    exploration_noise: float = setting(
        0.1,
        "Standard deviation of the Gaussian exploration noise, for actions scaled to [−1, 1].",
        ge(0),
        known_as="action_noise noise",
    )
    saturation_penalty: float = setting(
        0.0, "Weight of a penalty on the square of an action before its tanh.", ge(0)
    )
    target: Choice = usual("target", "greedy")
    after_update: Choice | None = usual("after_update")


@frozen(kw_only=True)
class Td3Settings(DdpgSettings):
    """Settings of the learner `td3`."""

    actor_interval: int = usual("actor_interval", 2)
    target: Choice = usual("target", "smoothed")


@frozen(kw_only=True)
class MaddpgSettings:
    """Settings of the learners `maddpg`, `iddpg` and `co-maddpg`."""

    encoder: Choice = usual("encoder")
    critic_encoder: Choice | None = usual("critic_encoder")
    actor_hidden: tuple[int, ...] = setting(
        (64, 64), "Widths of an actor's hidden layers.", *WIDTHS, known_as="hidden net_arch"
    )
    critic_hidden: tuple[int, ...] = setting(
        (96, 96, 96), "Widths of a critic's hidden layers.", *WIDTHS, known_as="hidden net_arch"
    )
    batch_size: int = usual("batch_size", 192)
    actor_rate: float = setting(
        5e-4,
        "Learning rate of the actors' Adam optimisers, at the start.",
        gt(0),
        known_as="lr learning_rate actor_lr",
    )
    critic_rate: float = setting(
        2e-3,
        "Learning rate of the critics' Adam optimisers, at the start.",
        gt(0),
        known_as="lr learning_rate critic_lr",
    )
    final_rate_share: float = usual("final_rate_share", 0.03)
    discount: float = usual("discount", 0.95)
    target_rate: float = usual("target_rate", 0.01)
    warmup_steps: int = usual("warmup_steps", 4_000)
    standardise: bool = usual("standardise", True)
    updates_per_step: float = usual("updates_per_step", 1 / 32)
    compiled: bool = usual("compiled", True)
    saturation_penalty: float = with_default(DdpgSettings, "saturation_penalty", 1e-3)
    other_actions: Literal["stored", "current"] = setting(
        "stored", "An actor learns against the others' stored actions, or their current policies."
    )
    noise_reversion: float = setting(
        0.15,
        "Mean-reversion rate (theta) of the Ornstein-Uhlenbeck noise.",
        ge(0),
        le(1),
        known_as="theta",
    )
    noise: tuple[float, float] = setting(
        (0.15, 0.02),
        "Scale (sigma) of that noise at the start and the end, as fractions of the range.",
        deep_iterable(ge(0)),
        known_as="action_noise sigma",
    )
    target: Choice = usual("target", "greedy")
    after_update: Choice | None = usual("after_update")
