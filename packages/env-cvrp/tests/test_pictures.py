import numpy as np

from marl_core import make_env


def test_regretted_moves_are_drawn_in_red():
    def red(picture):
        return ((picture[..., 0] > 200) & (picture[..., 1:] < 70).all(axis=2)).sum()

    env = make_env("cvrp", 1, {"customers": 5, "capacity": 99})
    table = env.reset({0: 0})
    for _ in range(4):
        table = env.step(5 - table.mask[:, 5::-1].argmax(1)).observation
    assert red(env.draw(0)) == 0
    env.step(np.full(5, 6))
    assert red(env.draw(0)) > 10
