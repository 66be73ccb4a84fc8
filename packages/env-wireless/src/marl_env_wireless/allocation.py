"""From two requests to who holds which subcarrier, and at what power."""

import numpy as np

from marl_core import Array
from marl_env_wireless.config import WirelessSettings

FREE = -1


def within_budget(shares: Array) -> Array:
    """[..., 2], scaled down where they add up to more than one."""
    return np.asarray(shares / np.maximum(shares.sum(axis=-1, keepdims=True), 1))


def subcarrier_counts(settings: WirelessSettings, shares: Array) -> Array:
    """[..., 2]: at least one for each user, and no more than there are."""
    total, asked = settings.subcarriers, np.rint(within_budget(shares) * settings.subcarriers)
    semantic = asked[..., 0].clip(settings.semantic_users, total - settings.traditional_users)
    traditional = asked[..., 1].clip(settings.traditional_users, total - semantic)
    return np.stack([semantic, traditional], axis=-1).astype(np.int64)


def compression_ratio(settings: WirelessSettings, action: Array) -> Array:
    low, high = settings.ratio
    return low + (high - low) * action


def holders(settings: WirelessSettings, group_gain: Array, counts: Array) -> Array:
    """[moments, subcarriers]: each one's user, or `FREE`.

    The semantic group, then the other, takes its best free subcarriers and deals them in turn.
    """
    holder = np.full(group_gain[:, 0].shape, FREE)
    moments, places = np.arange(len(holder))[:, None], np.arange(settings.subcarriers)
    groups = (0, settings.semantic_users), (settings.semantic_users, settings.traditional_users)
    rank = np.empty_like(holder)
    for group, (first, users) in enumerate(groups):
        best_first = np.where(holder == FREE, -group_gain[:, group], np.inf).argsort(axis=1)
        rank[moments, best_first] = places
        holder = np.where(rank < counts[:, group, None], (first + places % users)[rank], holder)
    return holder
