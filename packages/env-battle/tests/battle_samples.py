"""What several of the tests use."""

import numpy as np

MAPS = {"3m": (3, 9, 30, 48), "8m": (8, 14, 80, 168), "2c_vs_64zg": (2, 70, 332, 342)}


POST = "[units.post]\nhealth = 100\ndamage = 0\ncooldown = 1\nrange = 0\nspeed = 0\ndiameter = 1\n"


def order(env, action, times=1):
    return [env.step(np.array([action])) for _ in range(times)][-1]
