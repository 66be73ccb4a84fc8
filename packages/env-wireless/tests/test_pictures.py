import numpy as np
import pytest

from marl_core import make_env


def test_the_picture_shows_each_groups_share():
    env = make_env("wireless")
    env.reset({0: 0})
    env.step(np.array([[0.2, 0.5, 0.5], [0.6, 0.5, 0.5]], np.float32))
    spectrum = env.draw(0)[:, :510]
    blue, red = ((spectrum == colour).all(axis=2).sum() for colour in ((0, 114, 178), (213, 94, 0)))
    assert red / blue == pytest.approx(38 / 13, rel=0.1)
