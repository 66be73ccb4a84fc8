"""What chance decides: distances, fading, loads and content."""

import numpy as np
from attrs import frozen

from marl_core import Array
from marl_env_wireless.config import WirelessSettings

NEUTRAL = 0.5  # what stands in an observation for a quantity that plays no part


@frozen(kw_only=True, eq=False)
class Conditions:
    """Of some moments: each of a copy's steps, or one step of each copy."""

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


def draw(settings: WirelessSettings, seed: int, block: int, steps: int) -> Conditions:
    """One block of an episode's steps. With Rayleigh fading, |h|² is exponential."""
    distances = np.random.default_rng([seed, 0]).uniform(*settings.distance_m, settings.users)
    mean_gain = 10 ** (-path_loss_db(settings, distances) / 10) / noise_watts(settings)
    rng = np.random.default_rng([seed, 1, block])
    # Loads come first, so that cells of different sizes meet the same ones.
    low, high = settings.load
    load = low * (high / low) ** rng.random((steps, 2))
    sensitivity = rng.uniform(*settings.sensitivity, steps)
    gain = rng.standard_exponential((steps, settings.users, settings.subcarriers), np.float32)
    gain *= mean_gain[:, None].astype(np.float32)
    if not settings.contested:
        load[:] = sensitivity[:] = NEUTRAL
    return Conditions(gain=gain, load=load, sensitivity=sensitivity)


def group_gains(settings: WirelessSettings, gain: Array) -> Array:
    """[moments, 2, subcarriers]: the mean over each group's users."""
    groups = np.split(gain, [settings.semantic_users], axis=1)
    return np.stack([group.mean(axis=1) for group in groups], axis=1)


def joined(parts: list[Conditions]) -> Conditions:
    return Conditions(
        gain=np.concatenate([part.gain for part in parts]),
        load=np.concatenate([part.load for part in parts]),
        sensitivity=np.concatenate([part.sensitivity for part in parts]),
    )
