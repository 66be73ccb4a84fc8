"""ASMR's local rewards (arXiv:2304.00818 and arXiv:2406.08440)."""

import numpy as np

from marl_core import Array

LIMIT_PENALTY = 1000.0


def gains(before: Array, after: Array, parent: Array, *, maximum: bool) -> Array:
    """eᵢ − max eⱼ, or eᵢ − Σ eⱼ, over i's children j. Errors are [elements, fields]."""
    first_children = np.searchsorted(parent, np.arange(len(before)))
    return np.asarray(before - (np.maximum if maximum else np.add).reduceat(after, first_children))


def penalties(
    parent: Array,
    copy: Array,
    price: Array,
    over_limit: Array,
    limit_penalty: float = LIMIT_PENALTY,
) -> Array:
    """λ (children − 1), and a share of the penalty where a copy passed the element limit."""
    children = np.bincount(parent, minlength=len(copy))
    return np.asarray(
        price[copy] * (children - 1) + (limit_penalty * over_limit / np.bincount(copy))[copy]
    )
