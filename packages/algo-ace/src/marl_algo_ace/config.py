"""The settings of `sac` and `ace`."""

from typing import Literal

from attrs import frozen
from attrs.validators import deep_iterable, ge, gt, le, min_len

from marl_core import setting

Activation = Literal["relu", "elu", "tanh"]
ResetMode = Literal["reset", "causal_reset", "dormant_reset", "causal_dormant_reset", "none"]


@frozen(kw_only=True)
class SacSettings:
    hidden: tuple[int, ...] = setting(
        (256, 256), "Widths of the actor and of each critic.", min_len(1), deep_iterable(ge(1))
    )
    first_activation: Activation = setting("relu", "After the first layer; ReLU follows the rest.")
    batch_size: int = setting(256, "Transitions in an update.", ge(1))
    learning_rate: float = setting(3e-4, "Adam's, for actor, critics and temperature.", gt(0))
    discount: float = setting(0.99, "γ.", ge(0), le(1))
    target_rate: float = setting(0.005, "τ, how fast target critics follow.", gt(0), le(1))
    warmup_steps: int = setting(1_000, "Steps of random actions before any update.", ge(0))
    updates_per_step: float = setting(1.0, "Critic updates for each step of one copy.", gt(0))
    actor_interval: int = setting(
        1, "Critic updates for each of actor, temperature and targets.", ge(1)
    )
    temperature: float = setting(1.0, "α, at the start or throughout.", gt(0))
    auto_temperature: bool = setting(True, "Tune α toward an entropy of −1 for each dimension.")


@frozen(kw_only=True)
class AceSettings(SacSettings):
    causal_fit: Literal["reward_row", "full", "none"] = setting(
        "reward_row", "The shortcut, all of DirectLiNGAM, or uniform weights."
    )
    causal_interval: int = setting(10_000, "Steps between fits of the causal weights.", ge(1))
    causal_window: int = setting(10_000, "Latest transitions in a fit.", ge(1))
    causal_absolute: bool = setting(False, "Weigh by |b|, so that negative causes count too.")
    causal_standardised: bool = setting(
        False, "Measure b in standard deviations, whatever the reward's scale."
    )
    reset_mode: ResetMode = setting("reset", "What sets a reset's strength, and its scope.")
    reset_interval: int = setting(100_000, "Updates between resets.", ge(1))
    reset_warmup: int = setting(5_000, "Updates before which there is no reset.", ge(0))
    keep_min: float = setting(0.2, "Least share of the weights that a reset keeps.", ge(0), le(1))
    keep_max: float = setting(0.9, "Greatest share; 1 gives the paper's rule.", ge(0), le(1))
    dormant_threshold: float = setting(
        0.05, "Share of its layer's mean gradient below which a neuron is dormant.", ge(0)
    )
    dormancy_interval: int = setting(100, "Updates between logged measurements of dormancy.", ge(1))

    def __attrs_post_init__(self) -> None:
        if self.keep_min > self.keep_max:
            raise ValueError(f"'keep_min' must be <= keep_max ({self.keep_max}): {self.keep_min}")
