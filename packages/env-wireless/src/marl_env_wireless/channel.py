"""What chance decides: distances, fading, loads and content."""

import numpy as np
from attrs import frozen

from marl_core import Array, jit
from marl_env_wireless import fading
from marl_env_wireless.config import WirelessSettings
from marl_env_wireless.random_numbers import DEMAND, PLACES, uniform

NEUTRAL = 0.5  # what stands in an observation for a quantity that plays no part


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
    """Of each episode's seed at a time."""
    users, (near, far) = settings.users, settings.distance_m
    distances = near + (far - near) * uniform(seeds, 0 * times, PLACES, users).astype(float)
    if settings.speed_mps:  # in a straight line, but never out of the cell's range
        moved = fading.travelled(settings, times)[:, None] * np.exp(
            1j * fading.headings(seeds, users)
        )
        distances = np.abs(distances + moved).clip(near, far)
    mean_gain = 10 ** (-path_loss_db(settings, distances) / 10) / noise_watts(settings)
    gain = fading.power(settings, seeds, times)
    gain *= mean_gain[..., None].astype(np.float32)
    demand = uniform(seeds, times, DEMAND, 3).astype(float)
    (low, high), (least, most) = settings.load, settings.sensitivity
    load, sensitivity = low * (high / low) ** demand[:, :2], least + (most - least) * demand[:, 2]
    if not settings.contested:
        load[:] = sensitivity[:] = NEUTRAL
    return Conditions(gain=gain, load=load, sensitivity=sensitivity)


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
