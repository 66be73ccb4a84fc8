"""Settings. A pair runs in a straight line from the run's start to its end."""

from typing import Literal

from attrs import frozen
from attrs.validators import deep_iterable, ge, gt, le

from marl_algo_common import SHARES, usual
from marl_algo_qmix import QmixSettings
from marl_core import Choice, setting


@frozen(kw_only=True)
class QsimSettings(QmixSettings):
    mixer: Literal["qmix", "vdn"] = setting("qmix", "Mixer that combines the agents' utilities.")
    target: Choice = usual("target", "qsim-sampled")


@frozen(kw_only=True)
class SampledSettings:
    candidates: int = setting(
        15, "Number of candidate joint actions (K), the greedy one included.", ge(1), le(256)
    )
    temperature: tuple[float, float] = setting(
        (1.0, 1.0),
        "Temperature of the softmax that draws discrete candidates, at the start and the end.",
        deep_iterable(gt(0)),
    )
    noise: float = setting(
        0.2, "Standard deviation of continuous candidates, for actions scaled to [−1, 1].", ge(0)
    )
    redrawn: float = setting(
        1.0, "Chance that an agent's action is drawn anew; otherwise it stays greedy.", ge(0), le(1)
    )
    similarity: Literal["gaussian", "cosine"] = setting(
        "gaussian", "Measure of the similarity of two joint actions."
    )
    bandwidth: tuple[float, float] = setting(
        (1.0, 1.0),
        "Bandwidth (sigma) of the Gaussian similarity, at the start and the end.",
        deep_iterable(gt(0)),
    )
    adaptive: bool = setting(
        True, "Measure the bandwidth in units of the candidates' median distance."
    )
    neighbours: int | None = setting(
        None, "Number of the most similar candidates that count (M); unset means all.", ge(1)
    )
    blend: tuple[float, float] = setting(
        (0.0, 0.0),
        "Weight of the plain maximum beside the smoothed one, at the start and the end.",
        SHARES,
    )


@frozen(kw_only=True)
class NeighbourhoodSettings:
    weights: Literal["learned", "uniform"] = setting(
        "learned", "Weigh actions by a learned embedding, or all alike."
    )
    sharpness: float = setting(
        3.0, "Inverse temperature (kappa) of the softmax over cosine similarities.", ge(0)
    )
    width: int = setting(
        128, "Width of the action embedding and of its networks.", ge(1), le(4_096)
    )
    learning_rate: float = setting(
        5e-4, "Learning rate of the embedding's Adam optimiser.", gt(0), known_as="lr"
    )
