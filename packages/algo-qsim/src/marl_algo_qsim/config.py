"""Settings. A pair runs in a straight line from the run's start to its end."""

from typing import Literal

from attrs import frozen
from attrs.validators import and_, deep_iterable, ge, gt, le

from marl_algo_qmix import QmixSettings
from marl_core import Choice, chosen, setting


@frozen(kw_only=True)
class QsimSettings(QmixSettings):
    mixer: Literal["qmix", "vdn"] = setting("qmix", "What it builds on.")
    target: Choice = chosen("target", "qsim-sampled", "Or qsim-neighbourhood.")


@frozen(kw_only=True)
class SampledSettings:
    candidates: int = setting(15, "K joint actions, the greedy one included.", ge(1), le(256))
    temperature: tuple[float, float] = setting(
        (1.0, 1.0), "Of the softmax that discrete actions are drawn from.", deep_iterable(gt(0))
    )
    noise: float = setting(0.2, "Around continuous actions, scaled to [−1, 1].", ge(0))
    redrawn: float = setting(
        1.0, "The chance that an agent draws; otherwise it stays greedy.", ge(0), le(1)
    )
    similarity: Literal["gaussian", "cosine"] = setting("gaussian", "Of two joint actions.")
    bandwidth: tuple[float, float] = setting(
        (1.0, 1.0), "The Gaussian's σ; an equal pair fixes it.", deep_iterable(gt(0))
    )
    adaptive: bool = setting(True, "σ is in units of the candidates' median distance.")
    neighbours: int | None = setting(None, "M: only so many of the most similar count.", ge(1))
    blend: tuple[float, float] = setting(
        (0.0, 0.0), "The share of the plain maximum.", deep_iterable(and_(ge(0), le(1)))
    )


@frozen(kw_only=True)
class NeighbourhoodSettings:
    weights: Literal["learned", "uniform"] = setting("learned", "Uniform ones need no embedding.")
    sharpness: float = setting(3.0, "Multiplies the cosines in the softmax.", ge(0))
    width: int = setting(128, "Of the embedding and its networks.", ge(1), le(4_096))
    learning_rate: float = setting(5e-4, "Adam's, for the embedding.", gt(0))
