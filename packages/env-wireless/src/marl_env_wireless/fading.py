"""Small-scale fading: Rayleigh or Rician, drawn anew at each step or correlated by motion."""

import numpy as np

from marl_core import Array
from marl_env_wireless.config import WirelessSettings
from marl_env_wireless.random_numbers import FADING, PLACES, uniform

_PATHS = 16
_LIGHT_MPS = 299_792_458


def travelled(settings: WirelessSettings, times: Array) -> Array:
    """[moments], in metres."""
    return np.asarray((settings.speed_mps or 0) * (settings.step_ms or 1) / 1e3 * times)


def headings(seeds: Array, users: int) -> Array:
    """[moments, users]: each one's direction, as an angle from straight away from the station."""
    return _angles(seeds, PLACES, users)


def _angles(seeds: Array, stream: int, count: int) -> Array:
    """They hold for a whole episode, so they are drawn at a time that no step has."""
    return np.asarray(2 * np.pi * uniform(seeds, np.full(len(seeds), -1), stream, count))


def power(settings: WirelessSettings, seeds: Array, times: Array) -> Array:
    """|h|², [moments, users, subcarriers] float32, with a mean of one."""
    shape = len(seeds), settings.users, settings.subcarriers
    count, factor = shape[1] * shape[2], settings.rician_factor or 0
    if settings.speed_mps is not None:
        scattered = _scattered_in_motion(settings, seeds, times).reshape(shape)
    elif factor:
        sizes, turns = (
            uniform(seeds, times, FADING, 2 * count).reshape(-1, 2, *shape[1:]).swapaxes(0, 1)
        )
        scattered = np.sqrt(-np.log(sizes)) * np.exp(2j * np.pi * turns)
    else:
        return np.asarray(-np.log(uniform(seeds, times, FADING, count)).reshape(shape))
    return np.asarray(np.abs(np.sqrt(factor) + scattered) ** 2 / (factor + 1), np.float32)


def _scattered_in_motion(settings: WirelessSettings, seeds: Array, times: Array) -> Array:
    """Clarke's sum of paths from all directions, whose autocorrelation is J₀(2π f_D τ).

    It is [moments, users, subcarriers], and its phase is measured from the direct path's.
    """
    shape = len(seeds), 2, settings.users, settings.subcarriers, _PATHS
    directions, phases = _angles(seeds, FADING, np.prod(shape[1:])).reshape(shape).swapaxes(0, 1)
    radians = 2 * np.pi * travelled(settings, times) * settings.carrier_ghz * 1e9 / _LIGHT_MPS
    shifts = np.cos(directions) + np.cos(headings(seeds, settings.users))[..., None, None]
    angles = phases + radians.astype(np.float32)[:, None, None, None] * shifts
    total = np.cos(angles).sum(axis=3) + 1j * np.sin(angles).sum(axis=3)
    return np.asarray(total / np.sqrt(_PATHS))
