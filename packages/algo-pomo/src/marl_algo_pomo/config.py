"""The settings of `pomo`. The defaults are a recipe for minutes on a CPU."""

from typing import Literal

from attrs import frozen
from attrs.validators import deep_iterable, ge, gt, le

from marl_algo_common import usual
from marl_core import setting


@frozen(kw_only=True)
class PomoSettings:
    """Settings of the learner `pomo`."""

    width: int = setting(
        64, "Width of a node's embedding.", ge(1), le(4096), known_as="embed_dim embedding_dim"
    )
    layers: int = setting(
        3,
        "Number of attention layers in the encoder.",
        ge(0),
        le(64),
        known_as="num_encoder_layers encoder_layer_num",
    )
    heads: int = setting(
        4, "Number of heads in each attention layer.", ge(1), known_as="num_heads head_num"
    )
    feed_forward: int = setting(
        128,
        "Width of the feed-forward network in an encoder layer.",
        ge(1),
        le(16_384),
        known_as="feedforward_hidden ff_hidden_dim",
    )
    normalise: bool = setting(
        True, "Apply instance normalisation in the encoder.", known_as="normalization"
    )
    decoder_feed_forward: int = setting(
        0, "Width of ReLD's residual layer in the decoder; 0 leaves it out.", ge(0), le(16_384)
    )
    logit_clip: float = setting(
        10.0,
        "Pointer logits are clipped by a tanh to plus and minus this.",
        gt(0),
        known_as="tanh_clipping logit_clipping",
    )
    distance_weight: float = setting(
        15.0,
        "Initial weight of the distance that is subtracted from a logit; 0 leaves it out.",
        ge(0),
    )
    log_distance_weight: float = setting(
        0.0,
        "Initial weight of the log-distance that is subtracted from a logit; 0 leaves it out.",
        ge(0),
    )
    depot_features: bool = setting(
        True, "A customer's features include where the depot lies from it."
    )
    standardise: bool = setting(
        True, "Divide advantages by their standard deviation within the instance."
    )
    learning_rate: float = setting(
        2e-3, "Peak learning rate of the Adam optimiser.", gt(0), known_as="lr"
    )
    weight_decay: float = setting(1e-6, "Weight decay of the Adam optimiser.", ge(0))
    warmup_updates: int = setting(
        20, "Number of updates over which the learning rate rises from zero.", ge(0)
    )
    decay_share: float = setting(
        0.35, "Last fraction of the run, over which the learning rate falls.", ge(0), le(1)
    )
    rate_drops: tuple[float, ...] = setting(
        (),
        "Fractions of the run at which the learning rate drops tenfold.",
        deep_iterable(gt(0)),
        known_as="milestones",
    )
    max_gradient_norm: float = usual("max_gradient_norm", 1.0)
    compiled: bool = usual("compiled", True)
    decoding: Literal["greedy", "sampled", "training"] = setting(
        "greedy",
        "How the policy picks actions in evaluation; only 'training' may choose regret.",
        known_as="decode_type",
    )
    augment: bool = setting(
        True, "Repeated rollouts see the square's eight symmetries in turn.", known_as="num_augment"
    )

    def __attrs_post_init__(self) -> None:
        if self.width % self.heads:
            raise ValueError("'width' must be a multiple of 'heads'")
