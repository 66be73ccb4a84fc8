"""The settings of `ppo` and `mappo`."""

from typing import Literal

from attrs import frozen
from attrs.validators import ge, gt

from marl_algo_common import usual, with_default
from marl_core import Choice, setting


@frozen(kw_only=True)
class PpoSettings:
    """Settings of the learner `ppo`."""

    encoder: Choice = usual("encoder")
    critic_encoder: Choice | None = usual("critic_encoder")
    hidden: tuple[int, ...] = usual("hidden", (64, 64))
    shared: bool | None = setting(
        None,
        "The actor and the critic share one encoder; unset, they do if it is cnn or gnn.",
        known_as="share_features_extractor",
    )
    groups_share_weights: bool = setting(
        False,
        "All groups of agents share one actor and critic; otherwise each has its own.",
        known_as="share_policy",
    )
    recurrent: bool = usual("recurrent", False)
    sequence_length: int = setting(
        8,
        "Number of steps through which memory is backpropagated.",
        ge(1),
        known_as="data_chunk_length bptt",
    )
    rollout_steps: int = setting(
        1_024,
        "Number of steps in a rollout, summed over the copies.",
        ge(1),
        known_as="n_steps num_steps",
    )
    epochs: int = setting(
        8, "Number of passes over each rollout.", ge(1), known_as="n_epochs update_epochs ppo_epoch"
    )
    batch_size: int = usual("batch_size", 128)
    learning_rate: float = usual("learning_rate", 1e-3)
    final_rate_share: float = usual("final_rate_share", 0.1)
    clip: float = setting(
        0.2,
        "Clip range (epsilon) for the probability ratio.",
        gt(0),
        known_as="clip_range clip_coef eps_clip clip_param",
    )
    value_clip: float | None = setting(
        None,
        "Clip range for the value loss; unset means no clipping.",
        gt(0),
        known_as="clip_range_vf clip_vloss",
    )
    value_weight: float = setting(
        0.5, "Coefficient of the value loss.", ge(0), known_as="vf_coef value_loss_coef"
    )
    entropy_weight: float = setting(
        0.01, "Coefficient of the entropy bonus.", ge(0), known_as="ent_coef entropy_coef"
    )
    max_gradient_norm: float = usual("max_gradient_norm", 0.5)
    initial_std: float = setting(
        1.0,
        "Initial standard deviation of continuous actions, scaled to [−1, 1].",
        gt(0),
        known_as="log_std_init",
    )
    normalise_values: bool = setting(
        True,
        "The critic predicts normalised returns, as `value_unit` says.",
        known_as="norm_reward use_valuenorm",
    )
    value_unit: Literal["rewards", "returns"] = setting(
        "rewards",
        "Normalise by three times the rewards' root mean square, or by the returns' moments.",
    )
    compiled: bool = usual("compiled", True)
    entropy: Choice | None = usual("entropy")
    after_update: Choice | None = usual("after_update")

    def __attrs_post_init__(self) -> None:
        if self.entropy and not self.entropy_weight:
            raise ValueError("'entropy' weights the entropy bonus, so 'entropy_weight' must be > 0")
        if self.shared and self.critic_encoder:
            raise ValueError("a 'shared' encoder leaves no place for a 'critic_encoder'")


@frozen(kw_only=True)
class MappoSettings(PpoSettings):
    """Settings of the learner `mappo`."""

    entropy_weight: float = with_default(PpoSettings, "entropy_weight", 0.0)
    initial_std: float = with_default(PpoSettings, "initial_std", 0.6)
    value_unit: Literal["rewards", "returns"] = with_default(PpoSettings, "value_unit", "returns")
