import numpy as np

from marl_core import make_env


def test_the_picture_shows_both_sides():
    env = make_env("battle")
    env.reset({0: 0})
    west, east = np.split(env.draw(0), 2, axis=1)
    assert (west == (0, 114, 178)).all(axis=2).any()
    assert (east == (213, 94, 0)).all(axis=2).any()
