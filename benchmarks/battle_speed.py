"""Random play's steps per second with 32 battles at once, beside mpe2's simple_spread."""

import importlib
import time

import numpy as np
from timing import print_rounds

from marl_core import make_env, random_actions

COPIES, SECONDS = 32, 1.5


def battle_rate(name: str) -> float:
    """Choosing the actions and restarting battles count."""
    env, rng, steps = make_env("battle", COPIES, {"map": name}), np.random.default_rng(0), 0
    table = env.reset({copy: copy for copy in range(COPIES)})
    table = env.step(random_actions(env.spec, table, rng)).observation  # loads the compiled code
    start = time.perf_counter()
    while time.perf_counter() < start + SECONDS:
        table = env.step(random_actions(env.spec, table, rng)).observation
        steps += COPIES
        if (ended := np.flatnonzero(~table.running)).size:
            table = env.reset({copy: steps + copy for copy in ended.tolist()})
    return steps / (time.perf_counter() - start)


def spread_rate() -> float:
    task = importlib.import_module("mpe2.simple_spread_v4").parallel_env()
    rng, steps, start = np.random.default_rng(0), 0, time.perf_counter()
    while time.perf_counter() < start + SECONDS:
        task.reset(seed=steps)
        while task.agents:
            task.step(dict(zip(task.agents, rng.integers(5, size=3).tolist(), strict=True)))
            steps += 1
    return steps / (time.perf_counter() - start)


if __name__ == "__main__":
    maps = ("3m", "8m", "2c_vs_64zg")
    rounds = [{"spread": spread_rate()} | {m: battle_rate(m) for m in maps} for _ in range(3)]
    print_rounds(rounds, "steps per second", *((name, "spread") for name in maps))
