"""QMIX's steps per second beside BenchMARL's, and the cost of QSIM's updates beside QMIX's.

python benchmarks/qmix_speed.py [PEER_PYTHON]
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from timing import metrics_of, output_of, print_rounds

from marl_algo_qmix import EpisodeReplay, Qmix, QmixSettings
from marl_core import Context, as_transition, make_env, random_actions, structure

COPIES, BATCH, UPDATES, HORIZON = 16, 32, 8, 25  # so many updates follow each round of episodes
WARMUP, ROUNDS = 4, 12
ROUND = COPIES * HORIZON
TARGETS: dict[str, dict[str, Any]] = {
    "qmix": {"name": "greedy"},
    "sampled": {"name": "qsim-sampled"},
    "sampled, cosine": {"name": "qsim-sampled", "similarity": "cosine"},
    "neighbourhood": {"name": "qsim-neighbourhood"},
}


def our_rate() -> float:
    settings = {
        "copies": COPIES,
        "steps": (WARMUP + ROUNDS + 1) * ROUND,
        "log_every": ROUND,
        "learner.batch_size": BATCH,
        "learner.updates_per_episode": UPDATES / COPIES,
        "learner.last_action": False,
    }
    lines = metrics_of("pettingzoo:mpe2.simple_spread_v4", "qmix", settings)
    seconds = {line["step"]: line["seconds"] for line in lines}
    return ROUNDS * ROUND / (seconds[(WARMUP + ROUNDS) * ROUND] - seconds[WARMUP * ROUND])


def peer_rate(python: str) -> float:
    script = Path(__file__).with_name("benchmarl_qmix.py")
    output = output_of(python, script, COPIES, BATCH, UPDATES, ROUNDS, WARMUP)
    return ROUNDS * ROUND / float(output.split()[-1])


def update_times(name: str) -> list[dict[str, float]]:
    """Milliseconds, on episodes of random play. Each round, the targets take turns."""
    env, rng = make_env("battle", 2 * BATCH, {"map": name}), np.random.default_rng(0)
    context, table = (
        Context(spec=env.spec, copies=2 * BATCH),
        env.reset(dict(enumerate(range(2 * BATCH)))),
    )
    buffer = EpisodeReplay(EpisodeReplay.Settings(), context)
    while table.running.any():
        actions = random_actions(env.spec, table, rng)
        step = env.step(actions)
        buffer.add(as_transition(table, actions, step))
        table = step.observation
    learners = {
        label: Qmix(structure(QmixSettings, {"target": target}, ""), context, buffer)
        for label, target in TARGETS.items()
    }

    def timed(learner: Qmix, count: int = 8) -> float:
        start = time.perf_counter()
        for _ in range(count):
            learner.learn()
        return 1e3 * (time.perf_counter() - start) / count

    return [{label: timed(learner) for label, learner in learners.items()} for _ in range(6)][1:]


if __name__ == "__main__":
    for python in sys.argv[1:]:
        rounds = [{"BenchMARL": peer_rate(python), "qmix": our_rate()} for _ in range(3)]
        print_rounds(rounds, "steps per second", ("qmix", "BenchMARL"))
    for name in ("3m", "8m", "2c_vs_64zg"):
        ratios = [(label, "qmix") for label in TARGETS if label != "qmix"]
        print_rounds(update_times(name), f"ms an update on {name}", *ratios)
