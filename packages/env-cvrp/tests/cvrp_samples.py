"""What several of the tests use."""

from pathlib import Path

import numpy as np

from marl_env_cvrp import Instance

FILES = Path(__file__).with_name("files")


def line(demands, capacity, **more):
    points = np.column_stack([np.arange(len(demands) + 1.0), np.zeros(len(demands) + 1)])
    return Instance(coordinates=points, demands=np.array([0, *demands]), capacity=capacity, **more)


COORDINATES = "1 0 0\n2 0 30\n3 40 31\n4 -50 0\n5 -50 -21\n"


BEST = "Route #1: 1 2\nRoute #2: 3 4\n"


def swapped(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text
