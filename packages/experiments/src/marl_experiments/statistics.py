"""Statistics for few runs, after Agarwal et al. (arXiv:2108.13264).

A sample is a list of strata, one for each task, each holding its runs' scores. Resampling stays
within a stratum, and always draws the same numbers, so a comparison repeats exactly.
"""

import math
from collections.abc import Sequence

import numpy as np
from attrs import frozen

from marl_core import Array

RESAMPLES = 2_000
LEVEL = 0.05
_LARGEST_EXACT = 60

Strata = Sequence[Array]


@frozen
class Estimate:
    value: float
    low: float | None = None  # of the 95% interval; none where a stratum has a single run
    high: float | None = None

    def covers(self, truth: float) -> bool:
        return self.low is not None and self.high is not None and self.low <= truth <= self.high


def iqm(scores: Array) -> Array:
    """The mean over the last axis, without the lowest and the highest ⌊n / 4⌋."""
    count = scores.shape[-1]
    return np.asarray(np.sort(scores)[..., count // 4 : count - count // 4].mean(axis=-1))


def resampled(scores: Array, rng: np.random.Generator, resamples: int = RESAMPLES) -> Array:
    """[..., resamples, runs], from [..., runs]."""
    runs = scores.shape[-1]
    return scores[..., rng.integers(runs, size=(resamples, runs))]


def percentiles(replicates: Array) -> Array:
    """The interval's two ends, over the last axis."""
    return np.asarray(np.quantile(replicates, [LEVEL / 2, 1 - LEVEL / 2], axis=-1))


def iqm_estimate(sample: Strata) -> Estimate:
    value, rng = float(iqm(np.concatenate(sample))), np.random.default_rng(0)
    if min(map(len, sample)) < 2:
        return Estimate(value)
    replicates = iqm(np.concatenate([resampled(np.sort(s), rng) for s in sample], axis=1))
    return Estimate(value, *percentiles(replicates).tolist())


def _wins(a: Array, b: Array) -> Array:
    """[len(a), len(b)]: 1 where a's run is the higher, and a half for a tie."""
    return np.asarray((1 + np.sign(a[:, None] - b)) / 2)


def improvement_estimate(first: Strata, second: Strata) -> Estimate:
    """The chance that a run of the first scores above one of the second, averaged over tasks."""
    wins = [_wins(np.sort(a), np.sort(b)) for a, b in zip(first, second, strict=True)]
    value, rng = float(np.mean([table.mean() for table in wins])), np.random.default_rng(0)
    if min(min(table.shape) for table in wins) < 2:
        return Estimate(value)
    replicates = []
    for table in wins:
        rows, columns = (rng.multinomial(n, np.full(n, 1 / n), RESAMPLES) for n in table.shape)
        replicates.append(((rows @ table) * columns).sum(axis=1) / table.size)
    return Estimate(value, *percentiles(np.mean(replicates, axis=0)).tolist())


def p_value(first: Strata, second: Strata) -> float:
    """The two-sided rank-sum test, with its statistic summed over the tasks."""
    chances: Array = np.ones(1)
    observed, expected = 0, 0.0
    for a, b in zip(first, second, strict=True):
        pooled = np.concatenate([a, b])
        ranks = np.rint(2 * _wins(pooled, pooled).sum(axis=1)).astype(int)  # doubled, to be whole
        chances = np.convolve(chances, _rank_sum_chances(ranks, len(a)))
        observed, expected = observed + ranks[: len(a)].sum(), expected + len(a) * ranks.mean()
    extreme = np.abs(np.arange(len(chances)) - expected) >= abs(observed - expected) - 1e-9
    return min(float(chances[extreme].sum()), 1.0)


def _rank_sum_chances(ranks: Array, drawn: int) -> Array:
    """For each total, the chance that so many of the ranks, drawn at random, add up to it."""
    count = len(ranks)
    if count > _LARGEST_EXACT:  # the sum is as good as normal
        spread = ranks.var() * drawn * (count - drawn) / (count - 1) + 1e-9
        density = np.exp(-((np.arange(ranks.sum() + 1) - drawn * ranks.mean()) ** 2) / (2 * spread))
        return np.asarray(density / density.sum())
    ways = np.zeros((drawn + 1, int(ranks.sum()) + 1))
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank]
    return np.asarray(ways[-1] / ways[-1].sum())


def leads(first: Strata, second: Strata) -> bool:
    """Which way that test points. Unlike the probability, it weighs tasks by their runs."""
    return bool(sum((_wins(a, b) - 0.5).sum() for a, b in zip(first, second, strict=True)) > 0)


def can_tell(first: Strata, second: Strata) -> bool:
    """Whether any scores at all could make the test reject, with so many runs."""
    sizes = [(len(a), len(b)) for a, b in zip(first, second, strict=True)]
    orders = math.prod(math.comb(a + b, a) for a, b in sizes)
    return min(map(min, sizes)) > 1 and orders >= 2 / LEVEL
