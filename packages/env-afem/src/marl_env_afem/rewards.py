"""ASMR's local rewards (arXiv:2304.00818 and arXiv:2406.08440)."""

from collections.abc import Mapping

import numpy as np

from marl_core import Array, Observation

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


def local_rewards(
    signals: Mapping[str, Array],
    before: Observation,
    parent: Array,
    metric: int = 0,
    *,
    normalise: bool = True,
    by_area: bool = False,
    element_penalty: float = 1.0,
    limit_penalty: float = LIMIT_PENALTY,
) -> Array:
    """Each element's weighted gain less its penalties. Metric 0 is the maximum error."""
    errors, next_errors = signals["errors"][:, metric], signals["next_errors"][:, metric]
    scale = signals["field_weights"] / (signals["initial_errors"][:, metric] if normalise else 1)
    gain = (gains(errors, next_errors, parent, maximum=metric == 0) * scale[before.copy]).sum(
        axis=1
    )
    price = element_penalty * signals["price"]
    cost = penalties(parent, before.copy, price, signals["over_limit"], limit_penalty)
    return np.where(before.acting, gain / (signals["area"] if by_area else 1) - cost, 0.0)


def shared_rewards(
    signals: Mapping[str, Array],
    before: Observation,
    after: Observation,
    element_penalty: float,
    limit_penalty: float,
) -> Array:
    """ln ‖e‖₂ − ln ‖e′‖₂ − λ ΔN for every element, where e holds the elements' mean errors."""

    def log_norm(errors: Array, copy: Array) -> Array:
        weights = signals["field_weights"] / signals["initial_errors"][:, 1]
        squares = np.square((errors[:, 1] * weights[copy]).sum(axis=1))
        return np.asarray(0.5 * np.log(np.bincount(copy, squares) + 1e-300))

    gain = log_norm(signals["errors"], before.copy) - log_norm(signals["next_errors"], after.copy)
    added = np.bincount(after.copy) - np.bincount(before.copy)
    cost = element_penalty * signals["price"] * added + limit_penalty * signals["over_limit"]
    return np.where(before.acting, (gain - cost)[before.copy], 0.0)
