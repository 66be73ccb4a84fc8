"""The settings of `causal-weights`, `dormancy-resets` and `ace`, which has those of both."""

from typing import Literal

from attrs import frozen
from attrs.validators import ge, le

from marl_algo_sac import SacSettings
from marl_core import setting

ResetMode = Literal["reset", "causal_reset", "dormant_reset", "causal_dormant_reset", "none"]


@frozen(kw_only=True, slots=False)
class CausalSettings:
    """Settings of the entropy component `causal-weights`."""

    causal_fit: Literal["reward_row", "full", "unconstrained", "none"] = setting(
        "reward_row",
        "Fit the reward's row, all of DirectLiNGAM with the reward held last or not, or nothing.",
    )
    causal_interval: int = setting(
        10_000, "Number of steps between fits of the causal weights.", ge(1)
    )
    causal_window: int = setting(10_000, "Number of the latest transitions that a fit uses.", ge(1))
    causal_absolute: bool = setting(
        False, "Use the effects' absolute values, so that negative causes count too."
    )
    causal_standardised: bool = setting(
        False, "Measure effects in standard deviations, whatever the reward's scale is."
    )

    def __attrs_post_init__(self) -> None:
        if self.causal_standardised and self.causal_fit == "unconstrained":
            raise ValueError("the 'unconstrained' fit is the authors', which is never standardised")


@frozen(kw_only=True, slots=False)
class ResetSettings:
    """Settings of the component `dormancy-resets`."""

    reset_mode: ResetMode = setting(
        "reset", "What sets a reset's strength, and which neurons it reaches."
    )
    reset_interval: int | None = setting(
        None,
        "Number of updates between resets; unset means at 20%, 40% and 60% of the run.",
        ge(1),
    )
    reset_warmup: int = setting(0, "Number of updates before which there is no reset.", ge(0))
    keep_min: float = setting(
        0.2, "Least fraction of the weights that a reset keeps.", ge(0), le(1)
    )
    keep_max: float = setting(
        0.9, "Greatest fraction that a reset keeps; 1 gives the paper's rule.", ge(0), le(1)
    )
    reset_targets: Literal["same", "own"] = setting(
        "same", "A target network gets the same fresh weights as its network, or a draw of its own."
    )
    dormant_threshold: float = setting(
        0.05, "Fraction of its layer's mean gradient norm below which a neuron is dormant.", ge(0)
    )
    dormancy_interval: int = setting(
        100, "Number of updates between logged measurements of dormancy.", ge(1)
    )

    def __attrs_post_init__(self) -> None:
        if self.keep_min > self.keep_max:
            raise ValueError(f"'keep_min' must be <= keep_max ({self.keep_max}): {self.keep_min}")


@frozen(kw_only=True, slots=False)
class AceSettings(ResetSettings, CausalSettings, SacSettings):
    """Settings of the learner `ace`."""

    reset_interval: int = setting(100_000, "Number of updates between resets.", ge(1))
    reset_warmup: int = setting(5_000, "Number of updates before which there is no reset.", ge(0))

    def __attrs_post_init__(self) -> None:
        ResetSettings.__attrs_post_init__(self)
        CausalSettings.__attrs_post_init__(self)
        if self.entropy or self.after_update:
            raise ValueError(
                "ace has its own `entropy` and `after_update`, set by learner.causal_interval, "
                "learner.reset_interval and so on. To choose others, use the learner sac"
            )
