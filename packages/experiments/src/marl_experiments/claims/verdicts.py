"""From the runs' measures to a verdict on a claim."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy import special

from marl_experiments.statistics import LEVEL, Estimate

Verdict = Literal["confirmed", "contradicted", "undecided"]
LEAST_SEEDS = 4


def difference(first: Sequence[float], second: Sequence[float] | float) -> Estimate:
    """Of two means, with Welch's 95% interval. A lone number is taken as exact."""
    samples = [np.array(first), *([np.array(second)] if isinstance(second, Sequence) else [])]
    value = float(np.mean(first) - np.mean(second))
    if min(map(len, samples)) < 2:
        return Estimate(value)
    variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    if not variances.any():  # a tie of all runs is a floor or a ceiling, where no gain could show
        return Estimate(value, value, value) if value else Estimate(value)
    freedom = variances.sum() ** 2 / (variances**2 / [len(s) - 1 for s in samples]).sum()
    reach = float(special.stdtrit(freedom, 1 - LEVEL / 2) * np.sqrt(variances.sum()))
    return Estimate(value, value - reach, value + reach)


def verdict(gain: Estimate, least: float, seeds: int) -> Verdict:
    """Confirmed if the gain is surely above zero, or else contradicted if surely below `least`."""
    if seeds < LEAST_SEEDS or gain.low is None or gain.high is None:
        return "undecided"
    return "confirmed" if gain.low > 0 else "contradicted" if gain.high < least else "undecided"
