"""The settings of `pomo`. The defaults are a recipe for minutes on a CPU."""

from typing import Literal

from attrs import frozen
from attrs.validators import deep_iterable, ge, gt, le

from marl_core import setting


@frozen(kw_only=True)
class PomoSettings:
    width: int = setting(64, "Of a node's encoding.", ge(1), le(4096))
    layers: int = setting(3, "Of the encoder.", ge(0), le(64))
    heads: int = setting(4, "Of each attention.", ge(1))
    feed_forward: int = setting(128, "Width inside an encoder layer.", ge(1), le(16_384))
    normalise: bool = setting(True, "The encoder normalises across an instance's nodes.")
    decoder_feed_forward: int = setting(
        0, "Width of ReLD's residual layer in the decoder. 0 leaves it out.", ge(0), le(16_384)
    )
    logit_clip: float = setting(10.0, "Pointer scores lie within plus and minus this.", gt(0))
    distance_weight: float = setting(
        15.0, "α at the start: logits lose α × distance. 0 leaves the term out.", ge(0)
    )
    log_distance_weight: float = setting(
        0.0, "β at the start: logits also lose β × log distance. 0 leaves the term out.", ge(0)
    )
    depot_features: bool = setting(True, "A customer is also told where the depot lies from it.")
    standardise: bool = setting(True, "Divide advantages by their spread within the instance.")
    learning_rate: float = setting(2e-3, "Adam's.", gt(0))
    weight_decay: float = setting(1e-6, "Adam's.", ge(0))
    warmup_updates: int = setting(20, "Over which the rate rises from zero.", ge(0))
    decay_share: float = setting(0.35, "The end of the run over which it falls.", ge(0), le(1))
    rate_drops: tuple[float, ...] = setting(
        (), "Shares of the run at which it drops tenfold.", deep_iterable(gt(0))
    )
    max_gradient_norm: float = setting(
        1.0, "Gradients are scaled down to this; 0 for never.", ge(0)
    )
    decoding: Literal["greedy", "sampled", "training"] = setting(
        "greedy", "How the policy picks in evaluation. Only 'training' may choose regret."
    )
    augment: bool = setting(True, "Repeated rollouts see the square's eight symmetries in turn.")

    def __attrs_post_init__(self) -> None:
        if self.width % self.heads:
            raise ValueError("'width' must be a multiple of 'heads'")
