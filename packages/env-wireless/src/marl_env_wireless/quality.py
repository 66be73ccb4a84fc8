"""Rates and quality of experience. M is moments, P power splits and R compression ratios."""

from collections.abc import Callable

import numpy as np
from attrs import frozen

from marl_core import Array, jit
from marl_env_wireless.channel import Conditions
from marl_env_wireless.config import WirelessSettings

Similarity = Callable[[Array, Array], Array]
"""Of the linear SNR and the compression ratio, which broadcast together."""


@frozen(kw_only=True, eq=False)
class Service:
    semantic: Array  # [M, P, R, semantic users] QoE
    traditional: Array  # [M, P, traditional users] QoE
    rate_share: Array  # [M, P, traditional users]: the rate over what is required


def similarity_curve(settings: WirelessSettings, snr: Array, ratio: Array) -> Array:
    scale, offset, exponent, slope = settings.similarity_curve
    return np.asarray(-np.expm1(-scale / (ratio + offset) * snr ** (exponent + slope * ratio)))


def serve(
    settings: WirelessSettings,
    similarity: Similarity,
    now: Conditions,
    holder: Array,
    power_shares: Array,
    ratio: Array,
) -> Service:
    """For holders [M, subcarriers], the groups' shares of power [M, P, 2], and ratios [M, R]."""
    first = settings.semantic_users
    gain, counts, total_gain = _held(holder, now.gain)
    group_counts = counts @ (settings.group_means.T > 0)
    watts = settings.power_watts * power_shares / group_counts[:, None]  # on each subcarrier

    nats = np.log1p(watts[..., 1:].astype(np.float32) * gain[:, None])
    rate_share = _by_user(holder, nats, settings.users)[..., first:-1]
    rate_share *= settings.spacing_hz / np.log(2) / settings.required_rate
    mean_gain = (total_gain / counts)[:, None, :first]
    snr, ratio = (watts[..., :1] * mean_gain)[:, :, None], ratio[:, None, :, None]
    alike, weight = similarity(snr, ratio), settings.similarity_weight
    saving = (1 - weight) * (1 - ratio / settings.ratio[1])
    if not settings.contested:
        return Service(
            semantic=weight * alike + saving,
            traditional=rate_share.clip(max=1),
            rate_share=rate_share,
        )

    rate_share /= now.load[:, 1, None, None]
    load, sensitivity = (a[:, None, None, None] for a in (now.load[:, 0], now.sensitivity))
    delivered = counts[:, None, None, :first] / (settings.uncompressed_subcarriers * ratio * load)
    return Service(
        semantic=alike * (delivered.clip(max=1) ** 2 * (weight * ratio**sensitivity + saving)),
        traditional=rate_share.clip(max=1) ** 2,
        rate_share=rate_share,
    )


@jit()
def _held(holder: Array, gain: Array) -> tuple[Array, Array, Array]:
    """Each subcarrier's gain to its holder; and how many each user holds, and their total gain."""
    moments, users, subcarriers = gain.shape
    own = np.empty((moments, subcarriers), gain.dtype)
    counts, totals = np.zeros((moments, users + 1)), np.zeros((moments, users + 1))
    for moment in range(moments):
        for subcarrier in range(subcarriers):
            user = holder[moment, subcarrier]  # a free one is −1, which is the spare last column
            own[moment, subcarrier] = gain[moment, user, subcarrier]
            counts[moment, user] += 1
            totals[moment, user] += own[moment, subcarrier]
    return own, counts[:, :users], totals[:, :users]


@jit()
def _by_user(holder: Array, values: Array, users: int) -> Array:
    """[M, P, subcarriers] summed to [M, P, users + 1], with the free ones last."""
    sums = np.zeros((len(values), values.shape[1], users + 1))
    for moment in range(len(values)):
        for split in range(values.shape[1]):
            for subcarrier in range(values.shape[2]):
                sums[moment, split, holder[moment, subcarrier]] += values[moment, split, subcarrier]
    return sums


def jain_fairness(values: Array) -> Array:
    """(Σx)² / (n Σx²) over the last axis, and 0 where all are zero."""
    squares = values.shape[-1] * np.square(values).sum(axis=-1)
    return np.asarray(np.square(values.sum(axis=-1)) / np.where(squares > 0, squares, 1))
