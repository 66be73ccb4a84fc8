"""The settings of `sac`."""

from attrs import frozen
from attrs.validators import gt

from marl_algo_common import Activation, Precision, usual
from marl_core import Choice, setting


@frozen(kw_only=True, slots=False)
class SacSettings:
    """Settings of the learner `sac`."""

    encoder: Choice = usual("encoder")
    critic_encoder: Choice | None = usual("critic_encoder")
    hidden: tuple[int, ...] = usual("hidden", (256, 256))
    first_activation: Activation = setting(
        "relu",
        "Activation function of the first hidden layer; the others use ReLU.",
        known_as="activation_fn",
    )
    batch_size: int = usual("batch_size", 256)
    learning_rate: float = usual("learning_rate", 3e-4)
    final_rate_share: float = usual("final_rate_share", 1.0)
    discount: float = usual("discount", 0.99)
    target_rate: float = usual("target_rate", 0.005)
    warmup_steps: int = usual("warmup_steps", 1_000)
    early_updates: bool = setting(
        False, "Updates begin within the warm-up, as soon as the buffer holds a batch."
    )
    updates_per_step: float = usual("updates_per_step", 1.0)
    actor_interval: int = usual("actor_interval", 1)
    compiled: bool = usual("compiled", True)
    precision: Precision = usual("precision")
    temperature: float = setting(
        1.0,
        "Entropy temperature (alpha), at the start or throughout.",
        gt(0),
        known_as="ent_coef alpha",
    )
    auto_temperature: bool = setting(
        True,
        "Tune the temperature toward an entropy of −1 for each action dimension.",
        known_as="autotune target_entropy",
    )
    target: Choice = usual("target", "greedy")
    entropy: Choice | None = usual("entropy")
    after_update: Choice | None = usual("after_update")
