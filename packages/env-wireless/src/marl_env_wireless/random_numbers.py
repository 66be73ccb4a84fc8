"""Random numbers that depend only on an episode's seed, a time and a stream."""

import numpy as np

from marl_core import Array, jit

PLACES, FADING, DEMAND = range(3)  # streams, so that cells of all sizes meet the same loads


@jit()
def uniform(seeds: Array, times: Array, stream: int, count: int) -> Array:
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
