"""What chance decides: distances, fading, loads and content."""

import numpy as np
from attrs import frozen

from marl_core import Array, jit
from marl_env_wireless.config import WirelessSettings

NEUTRAL = 0.5  # what stands in an observation for a quantity that plays no part
_PLACES, _FADING, _DEMAND = range(3)  # streams, so that cells of all sizes meet the same loads


@frozen(kw_only=True, eq=False)
class Conditions:
    """Of some moments, each a step of some episode."""

    gain: Array  # [moments, users, subcarriers] float32: |h|² / σ², the SNR of one watt
    load: Array  # [moments, 2]
    sensitivity: Array  # [moments]


def path_loss_db(settings: WirelessSettings, distance_m: Array) -> Array:
    slope, intercept, by_carrier = settings.path_loss
    return np.asarray(
        slope * np.log10(distance_m) + intercept + by_carrier * np.log10(settings.carrier_ghz)
    )


def noise_watts(settings: WirelessSettings) -> float:
    """σ², on one subcarrier."""
    return float(10 ** ((settings.noise_dbm_per_hz - 30) / 10) * settings.spacing_hz)


def draw(settings: WirelessSettings, seeds: Array, times: Array) -> Conditions:
    """Of each episode's seed at a time. With Rayleigh fading, |h|² is exponential."""
    users, (near, far) = settings.users, settings.distance_m
    distances = near + (far - near) * _uniform(seeds, 0 * times, _PLACES, users).astype(float)
    mean_gain = 10 ** (-path_loss_db(settings, distances) / 10) / noise_watts(settings)
    gain = _uniform(seeds, times, _FADING, users * settings.subcarriers)
    gain = np.log(gain, out=gain).reshape(len(seeds), users, -1)
    gain *= -mean_gain[..., None].astype(np.float32)

    demand = _uniform(seeds, times, _DEMAND, 3).astype(float)
    (low, high), (least, most) = settings.load, settings.sensitivity
    load, sensitivity = low * (high / low) ** demand[:, :2], least + (most - least) * demand[:, 2]
    if not settings.contested:
        load[:] = sensitivity[:] = NEUTRAL
    return Conditions(gain=gain, load=load, sensitivity=sensitivity)


@jit()
def _uniform(seeds: Array, times: Array, stream: int, count: int) -> Array:
    """[moments, count] float32 in (0, 1), by SplitMix64.

    A NumPy generator for each copy would cost more to call than the whole step does.
    """
    numbers, gamma = np.empty((len(seeds), count), np.float32), np.uint64(0x9E3779B97F4A7C15)
    for moment in range(len(seeds)):
        key = _mixed(np.uint64(seeds[moment]) + gamma)
        key = _mixed(key + gamma * np.uint64(3 * times[moment] + stream))
        for index in range(count):
            bits = np.int32(_mixed(key + gamma * np.uint64(index)) >> np.uint64(41))
            numbers[moment, index] = (np.float32(bits) + np.float32(0.5)) * np.float32(2.0**-23)
    return numbers


@jit()
def _mixed(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def group_gains(settings: WirelessSettings, gain: Array) -> Array:
    """[moments, 2, subcarriers]: the mean over each group's users."""
    return np.asarray(_group_means(gain, settings.semantic_users))


@jit()
def _group_means(gain: Array, first: int) -> Array:
    moments, users, subcarriers = gain.shape
    means = np.zeros((moments, 2, subcarriers), gain.dtype)
    for moment in range(moments):
        for user in range(users):
            group, weight = (0, 1 / first) if user < first else (1, 1 / (users - first))
            for subcarrier in range(subcarriers):
                means[moment, group, subcarrier] += weight * gain[moment, user, subcarrier]
    return means
