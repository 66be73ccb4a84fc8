"""Steps per second of 256 cells at once, beside the plain loop that the tests compare them with."""

import runpy
import time
from pathlib import Path

import numpy as np
from timing import print_rounds

from marl_env_wireless import WirelessEnv, WirelessSettings, channel

COPIES = 256
LOOP = Path(__file__).parents[1] / "packages/env-wireless/tests/wireless_loop.py"
CELL = WirelessSettings()


def batched_rate() -> float:
    env = WirelessEnv(CELL, COPIES)
    actions = np.random.default_rng(0).random((CELL.horizon, 2 * COPIES, 3), np.float32)
    start = time.perf_counter()
    env.reset({copy: copy for copy in range(COPIES)})
    for action in actions:
        env.step(action)
    return COPIES * CELL.horizon / (time.perf_counter() - start)


def loop_rate(steps: int = 2_000) -> float:
    """It draws a channel and observes it, like the environment, but keeps no metrics."""
    plain_step, rng = runpy.run_path(str(LOOP))["plain_step"], np.random.default_rng(0)
    least, most = CELL.load
    mean_gain = channel.draw(CELL, np.zeros(1, int), np.zeros(1, int)).gain[0].mean(axis=1)
    start = time.perf_counter()
    for action in rng.random((steps, 2, 3)).tolist():
        gain = [rng.exponential(mean, CELL.subcarriers) for mean in mean_gain]
        for group in (gain[: CELL.semantic_users], gain[CELL.semantic_users :]):
            np.log10(np.mean(group, axis=0))
        load = (least * (most / least) ** rng.random(2)).tolist()
        plain_step(
            CELL, [row.tolist() for row in gain], load, rng.uniform(*CELL.sensitivity), action
        )
    return steps / (time.perf_counter() - start)


if __name__ == "__main__":
    batched_rate()  # loads the compiled code
    rounds = [{"batch": batched_rate(), "loop": loop_rate()} for _ in range(5)]
    print_rounds(rounds, "steps per second", ("batch", "loop"))
