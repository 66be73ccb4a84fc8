"""The learners' settings. The defaults are sized for a CPU."""

from typing import Any

from attrs import frozen
from attrs.validators import and_, deep_iterable, ge, gt, le, min_len

from marl_core import Choice, chosen, setting

_WIDTHS: tuple[Any, ...] = min_len(1), deep_iterable(and_(ge(1), le(16_384)))


@frozen(kw_only=True)
class ReplaySettings:
    batch_size: int = setting(192, "Steps in an update.", ge(1), le(1_000_000))
    discount: float = setting(0.95, "γ.", ge(0), le(1))
    target_rate: float = setting(0.01, "τ, how fast the target networks follow.", gt(0), le(1))
    warmup_steps: int = setting(4_000, "Steps of random actions before any update.", ge(0))
    standardise: bool = setting(True, "Scale the features by what the warm-up saw.")
    updates_per_step: float = setting(1 / 32, "For each step of one copy.", gt(0))
    final_rate_share: float = setting(
        0.03, "Of the learning rates, at the run's end.", gt(0), le(1)
    )

    def __attrs_post_init__(self) -> None:
        if self.standardise and self.warmup_steps < 20:
            raise ValueError("'standardise' needs at least 20 'warmup_steps'")


@frozen(kw_only=True)
class DdpgSettings(ReplaySettings):
    actor_hidden: tuple[int, ...] = setting((64, 64), "Widths of an actor's layers.", *_WIDTHS)
    critic_hidden: tuple[int, ...] = setting((96, 96, 96), "Widths of a critic's.", *_WIDTHS)
    actor_rate: float = setting(5e-4, "Adam's, at the start.", gt(0))
    critic_rate: float = setting(2e-3, "Adam's, at the start.", gt(0))
    target: Choice = chosen("target", "greedy", "How the next state is valued.")
    saturation_penalty: float = setting(1e-3, "On the square of an action before its tanh.", ge(0))
    noise_reversion: float = setting(0.15, "θ of the Ornstein-Uhlenbeck noise.", ge(0), le(1))
    noise: tuple[float, float] = setting(
        (0.15, 0.02),
        "Its σ at the run's start and end, as shares of the range.",
        deep_iterable(ge(0)),
    )


@frozen(kw_only=True)
class DqnSettings(ReplaySettings):
    hidden: tuple[int, ...] = setting((96, 96, 96), "Widths of the layers.", *_WIDTHS)
    learning_rate: float = setting(1e-3, "Adam's, at the start.", gt(0))
    exploration: tuple[float, float] = setting(
        (1.0, 0.05), "ε at the start, and from half-way.", deep_iterable(and_(ge(0), le(1)))
    )
