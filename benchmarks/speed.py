"""Steps per second on HalfCheetah beside Stable-Baselines3, and the time of `marl-core list`.

    python benchmarks/speed.py PEER_PYTHON [--steps N] [--rounds N]

The contestants take turns, each in a new process on one thread, so that a change in the
machine's speed falls on all of them. Ratios are taken within a round.
"""

import argparse
import sys
import time
from pathlib import Path

from timing import COMMAND, metrics_of, output_of, print_rounds, spread

TASK = "HalfCheetah-v5"
WARMUP = 1_000
PEER = "Stable-Baselines3"


def our_rate(learner: str, steps: int) -> float:
    settings = {"learner.warmup_steps": WARMUP, "steps": WARMUP + steps}
    if learner == "ace":  # fits and a reset fall within the timing; lingam's import just before it
        settings |= {
            "learner.causal_interval": WARMUP,
            "learner.reset_interval": steps,
            "learner.reset_warmup": 0,
        }
    lines = metrics_of(f"gym:{TASK}", learner, settings)
    seconds = {line["step"]: line["seconds"] for line in lines}
    return steps / (seconds[WARMUP + steps] - seconds[WARMUP])


def peer_rate(python: str, steps: int) -> float:
    script = Path(__file__).with_name("sb3_sac.py")
    return steps / float(output_of(python, script, TASK, WARMUP, steps))


def list_seconds() -> float:
    start = time.perf_counter()
    output_of(COMMAND, "list")
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python")
    parser.add_argument("--steps", type=int, default=2_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    rounds = []
    for _ in range(arguments.rounds):
        rounds.append(
            {
                PEER: peer_rate(arguments.peer_python, arguments.steps),
                "sac": our_rate("sac", arguments.steps),
                "ace": our_rate("ace", arguments.steps),
            }
        )
        print(rounds[-1], file=sys.stderr)
    print_rounds(rounds, "steps per second", ("sac", PEER), ("ace", "sac"))
    print(f"| `marl-core list`, seconds | {spread([list_seconds() for _ in range(11)], 2)} |")


if __name__ == "__main__":
    main()
