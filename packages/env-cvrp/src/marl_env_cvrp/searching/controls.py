"""How much the search undoes, and how it rebuilds.

An agent sets these as `SETTINGS` numbers in [−1, 1], where all zeros are SISR's published values.
"""

import math
from typing import NamedTuple

import numpy as np

from marl_core import Array


class Controls(NamedTuple):
    """Lengths are in the instance's own units."""

    temperature: float
    locality: float  # the power of the seed's remoteness by which the temperature is multiplied
    removals: float  # customers in an iteration, on average
    longest_string: float
    fewest_strings: float
    split_stop: float  # the chance, at each customer, that a spared stretch ends
    blink: float  # the chance of overlooking a place
    by_demand: float  # the odds of each order of insertion, against a random one
    far_first: float
    near_first: float
    former_route: float  # added to the cost of a place in the customer's former route
    ruined_route: float  # and of one in any ruined route
    tight_fit: float  # and, in part, of one that leaves room for a customer or more
    roomy: float  # and, for each share of the capacity that it leaves free
    packing: float  # temperatures credited for each unit of Σ (load / capacity)²


SETTINGS = len(Controls._fields)
_COOLING = (1.5, 0.06)  # from and to, in mean legs
_PUBLISHED = np.array(Controls(1, 0, 10, 10, 1, 0.01, 0.01, 1, 0.5, 0.25, 0, 0, 0, 0, 0))
# What a setting of 1 adds to each, or to its logarithm.
_REACH = np.array(Controls(1, 1, 1, 1.5, 1, 3, 2, 2, 2, 2, 0.5, 0.5, 0.5, 1, 4))
_LOGARITHMIC = _PUBLISHED > 0
_LENGTHS = np.array(Controls(1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 0), bool)


def controls_of(settings: Array, progress: float, mean_leg: float) -> Controls:
    """`progress` runs from 0 to 1 over the search."""
    shifts = settings * _REACH
    values = np.where(_LOGARITHMIC, _PUBLISHED * np.exp(shifts), shifts)
    values[0] *= _COOLING[0] * (_COOLING[1] / _COOLING[0]) ** progress
    values[1] = max(values[1], 0.0)
    return Controls(*np.where(_LENGTHS, values * mean_leg, values).tolist())


def tuned_settings(progress: float, route_size: float) -> Array:
    """[SETTINGS]: values that evolution strategies found on generated instances.

    Those had routes of up to 25 customers. Longer ones need a hotter start and longer strings.
    """
    stage, beyond = 2 * progress - 1, min(math.log(max(route_size / 25, 1)), 1.3)
    first_temperature = 2.3 * math.exp(1.15 * beyond)
    tuned = Controls(
        temperature=(first_temperature / _COOLING[0]) ** (1 - progress)
        * (0.05 / _COOLING[1]) ** progress,
        locality=0.5,
        removals=7.5 * math.exp(-0.17 * stage),
        longest_string=7.3 * (route_size / 10) ** -0.23 * math.exp(0.5 * beyond - 0.28 * stage),
        fewest_strings=1.9,
        split_stop=0.0014,
        blink=0.0025,
        by_demand=3.5 / 4,
        far_first=6.8 / 4,
        near_first=0.7 / 4,
        former_route=0.15,
        ruined_route=-0.1,
        tight_fit=0.14,
        roomy=-0.46,
        packing=2.2,
    )
    shifts = np.array(tuned)
    shifts[_LOGARITHMIC] = np.log(shifts[_LOGARITHMIC] / _PUBLISHED[_LOGARITHMIC])
    return np.asarray(shifts / _REACH)
