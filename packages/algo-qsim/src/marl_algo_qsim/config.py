"""Settings. A pair runs in a straight line from the run's start to its end."""

from typing import Literal

from attrs import frozen
from attrs.validators import deep_iterable, ge, gt, le

from marl_algo_common import SHARES, usual, with_default
from marl_algo_ppo import MappoSettings
from marl_algo_qmix import QmixSettings
from marl_core import Choice, chosen, setting


@frozen(kw_only=True)
class QsimSettings(QmixSettings):
    """Settings of the learner `qsim`."""

    mixer: Literal["qmix", "vdn"] = setting("qmix", "Mixer that combines the agents' utilities.")
    target: Choice = usual("target", "qsim-sampled")


@frozen(kw_only=True)
class SampledSettings:
    """Settings of the target `qsim-sampled`."""

    candidates: int = setting(15, "Number of candidate joint actions (K).", ge(1), le(256))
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
    with_greedy: bool = setting(True, "The first candidate is the greedy action.")
    drawn_from: Literal["online", "target"] = setting(
        "online", "Networks whose utilities the candidates are drawn from, under double Q."
    )
    similarity: Choice = chosen("similarity", "gaussian", "How alike two joint actions are.")
    weights: Literal["sum", "softmax"] = setting(
        "sum", "Divide similarities by their sum, or take their softmax as the example code does."
    )
    bandwidth: tuple[float, float] = setting(
        (1.0, 1.0),
        "Bandwidth (sigma) of a similarity that falls with distance, at the start and the end.",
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
class HierarchicalSettings(SampledSettings):
    """Settings of the target `qsim-hierarchical`."""

    groups: int = setting(2, "Number of groups (G) of consecutive agents.", ge(1))


@frozen(kw_only=True)
class UncertainSettings(SampledSettings):
    """Settings of the target `qsim-uncertain`."""

    heads: int = setting(5, "Number of bootstrapped utility heads.", ge(2), le(64))
    tolerance: float = setting(
        1.0, "Spread of the heads, over its mean, at which a candidate is half smoothed.", gt(0)
    )
    width: int = setting(32, "Width of the ensemble's hidden layer.", ge(1), le(4_096))
    learning_rate: float = usual("learning_rate", 1e-3)


@frozen(kw_only=True)
class QsimMappoSettings(MappoSettings):
    """Settings of the learner `qsim-mappo`."""

    candidates: int = with_default(SampledSettings, "candidates", 15)
    similarity: Choice = chosen("similarity", "gaussian", "How alike two joint actions are.")
    bandwidth: float = setting(
        1.0, "Bandwidth (sigma), in units of the candidates' median distance.", gt(0)
    )
    blend: float = setting(
        0.0, "Weight of the plain state value beside the smoothed one.", ge(0), le(1)
    )


@frozen(kw_only=True)
class NetworkSettings:
    width: int = setting(64, "Width of the similarity's network.", ge(1), le(4_096))
    learning_rate: float = usual("learning_rate", 5e-4)


@frozen(kw_only=True)
class NeighbourhoodSettings:
    """Settings of the target `qsim-neighbourhood`."""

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
