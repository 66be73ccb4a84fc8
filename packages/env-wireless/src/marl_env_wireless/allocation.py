"""From two requests to who holds which subcarrier, and at what power."""

import numpy as np

from marl_core import Array, jit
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


def holders(settings: WirelessSettings, group_gain: Array, counts: Array, gain: Array) -> Array:
    """[moments, subcarriers]: each one's user, or `FREE`.

    The semantic group, then the other, takes its best free subcarriers and deals them in turn.
    Or its users take turns to pick the best by their own `gain`, [moments, users, subcarriers].
    """
    sizes = settings.semantic_users, settings.traditional_users
    counts = np.broadcast_to(counts, (len(group_gain), 2))
    if settings.allocation == "user":
        return np.asarray(_picked(gain, counts, sizes))
    return np.asarray(_dealt(group_gain.argsort(axis=2), counts, sizes))


@jit()
def _dealt(worst_first: Array, counts: Array, sizes: tuple[int, int]) -> Array:
    moments, _, subcarriers = worst_first.shape
    holder, free = np.full((moments, subcarriers), FREE), np.empty(subcarriers, np.int64)
    for moment in range(moments):
        for group in range(2):
            found = 0
            for place in range(subcarriers - 1, -1, -1):  # no branch, as none could be predicted
                free[found] = worst_first[moment, group, place]
                found += holder[moment, free[found]] == FREE
            for turn in range(sizes[group]):
                for place in range(turn, min(counts[moment, group], found), sizes[group]):
                    holder[moment, free[place]] = group * sizes[0] + turn
    return holder


@jit()
def _picked(gain: Array, counts: Array, sizes: tuple[int, int]) -> Array:
    moments, _, subcarriers = gain.shape
    holder = np.full((moments, subcarriers), FREE)
    for moment in range(moments):
        for group in range(2):
            for turn in range(counts[moment, group]):
                user, best, highest = group * sizes[0] + turn % sizes[group], 0, -1.0
                for subcarrier in range(subcarriers):
                    if (
                        holder[moment, subcarrier] == FREE
                        and gain[moment, user, subcarrier] > highest
                    ):
                        best, highest = subcarrier, gain[moment, user, subcarrier]
                holder[moment, best] = user
    return holder
