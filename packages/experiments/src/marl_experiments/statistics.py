"""Statistics for few runs.

The measures are those of Agarwal et al. (arXiv:2108.13264). Their bootstrap intervals are too
narrow with under ten runs, so the intervals here are in closed form. A sample is a list of
strata, one for each task, each holding its runs' scores.
"""

import math
from collections.abc import Sequence

import numpy as np
from attrs import frozen
from scipy import special

from marl_core import Array

LEVEL = 0.05
_LARGEST_EXACT = 60
_MEDIAN_OF_FOUR = 1.193  # its variance over that of the mean, for normal scores
_CHANCES = 10_001  # tried for an interval's ends

Strata = Sequence[Array]


@frozen
class Estimate:
    """A value with its 95% confidence interval."""

    value: float
    low: float | None = None  # of the 95% interval; none where a stratum has a single run
    high: float | None = None

    def covers(self, truth: float) -> bool:
        return self.low is not None and self.high is not None and self.low <= truth <= self.high


def iqm(scores: Array) -> Array:
    """The interquartile mean over the last axis, without the lowest and the highest ⌊n / 4⌋."""
    count = scores.shape[-1]
    return np.asarray(np.sort(scores)[..., count // 4 : count - count // 4].mean(axis=-1))


def iqm_interval(sample: Strata) -> Array:
    """[2, ...]: the ends of the 95% interval, from strata that are each [..., runs].

    It is Tukey and McLaughlin's t interval for a trimmed mean: of h runs kept, the winsorised sum
    of squares over h (h − 1) is the variance, with h − 1 degrees of freedom. For three runs, that
    is Student's interval. Squares are taken within strata, which combine by Satterthwaite's rule.

    Four runs would leave one degree of freedom, and an interval too wide to use. They get Student's
    interval instead, widened for the greater variance of a median.
    """
    pooled = np.sort(np.concatenate(sample, axis=-1))
    count = pooled.shape[-1]
    trimmed, kept = count // 4, count - 2 * (count // 4)
    least, most = pooled[..., trimmed, None], pooled[..., -1 - trimmed, None]
    tied = least == most  # winsorising would hide every run that differs, so none is clipped
    widening = 1.0
    if count == 4:
        tied, kept, widening = np.ones_like(tied), count, _MEDIAN_OF_FOUR
    least, most = np.where(tied, -np.inf, least), np.where(tied, np.inf, most)
    parts = [s.shape[-1] * s.clip(least, most).var(axis=-1, ddof=1) for s in sample]
    total = np.sum(parts, axis=0)
    shares = [part / np.where(total > 0, total, 1) for part in parts]
    spread = sum(share**2 / (s.shape[-1] - 1) for share, s in zip(shares, sample, strict=True))
    freedom = np.maximum((kept - 1) / (count - 1) / np.where(total > 0, spread, 1), 1)
    error = np.sqrt(widening * total * (count - 1) / count / (kept * (kept - 1)))
    reach = special.stdtrit(freedom, 1 - LEVEL / 2) * error
    return np.stack([iqm(pooled) - reach, iqm(pooled) + reach])


def iqm_estimate(sample: Strata) -> Estimate:
    """The interquartile mean of the scores, with its 95% confidence interval."""
    value = float(iqm(np.concatenate(sample)))
    if min(map(len, sample)) < 2:
        return Estimate(value)
    return Estimate(value, *iqm_interval(sample).tolist())


def _wins(a: Array, b: Array) -> Array:
    """[len(a), len(b)]: 1 where a's run is the higher, and a half for a tie."""
    return np.asarray((1 + np.sign(a[:, None] - b)) / 2)


def improvement_estimate(first: Strata, second: Strata) -> Estimate:
    """The chance that a run of the first scores above one of the second, averaged over tasks.

    The interval is Newcombe's score interval for the Mann-Whitney statistic: every chance θ from
    which the estimate lies within 1.96 of the standard errors that θ itself would give.
    """
    wins = [_wins(a, b) for a, b in zip(first, second, strict=True)]
    value = float(np.mean([table.mean() for table in wins]))
    if min(min(table.shape) for table in wins) < 2:
        return Estimate(value)
    chance = np.linspace(0, 1, _CHANCES)
    overlap = (1 - chance) / (2 - chance) + chance / (1 + chance)
    factors = sum((1 + (sum(table.shape) / 2 - 1) * overlap) / table.size for table in wins)
    error = np.sqrt(chance * (1 - chance) * factors) / len(wins)
    plausible = chance[np.abs(chance - value) <= special.ndtri(1 - LEVEL / 2) * error]
    return Estimate(value, float(plausible.min()), float(plausible.max()))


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
