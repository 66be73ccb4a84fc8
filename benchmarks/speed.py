"""Steps per second on HalfCheetah beside Stable-Baselines3, and the time of `marl-core list`.

    python benchmarks/speed.py PEER_PYTHON [--steps N] [--rounds N]

The contestants take turns, each in a new process on one thread, so that a change in the
machine's speed falls on all of them. Ratios are taken within a round.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TASK = "HalfCheetah-v5"
WARMUP = 1_000
COMMAND = Path(sys.executable).with_name("marl-core")
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
PEER = "Stable-Baselines3"


def output_of(*command: object) -> str:
    return subprocess.run(
        [str(part) for part in command], env=ONE_THREAD, check=True, capture_output=True, text=True
    ).stdout


def our_rate(learner: str, steps: int) -> float:
    """Logging and checkpoints count. Evaluation, which the peer doesn't do, is one episode."""
    settings = {"learner.warmup_steps": WARMUP, "eval.every": 10**9, "eval.episodes": 1}
    if learner == "ace":  # fits and a reset fall within the timing; lingam's import just before it
        settings |= {
            "learner.causal_interval": WARMUP,
            "learner.reset_interval": steps,
            "learner.reset_warmup": 0,
        }
    with tempfile.TemporaryDirectory() as folder:
        output_of(
            *(COMMAND, "run", "--env", f"gym:{TASK}", "--learner", learner),
            *("--steps", WARMUP + steps, "--out", folder),
            *(f"--set={key}={value}" for key, value in settings.items()),
        )
        lines = map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())
        seconds: dict[int, float] = {line["step"]: line["seconds"] for line in lines}
    return steps / (seconds[WARMUP + steps] - seconds[WARMUP])


def peer_rate(python: str, steps: int) -> float:
    script = Path(__file__).with_name("sb3_sac.py")
    return steps / float(output_of(python, script, TASK, WARMUP, steps))


def list_seconds() -> float:
    start = time.perf_counter()
    output_of(COMMAND, "list")
    return time.perf_counter() - start


def spread(values: list[float], digits: int) -> str:
    median, least, most = (f"{f(values):.{digits}f}" for f in (statistics.median, min, max))
    return f"{median} ({least} to {most})"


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
    print("| Measure | Median (range) |\n|---|---|")
    for name in rounds[0]:
        print(f"| {name}, steps per second | {spread([rates[name] for rates in rounds], 0)} |")
    for over, under in (("sac", PEER), ("ace", "sac")):
        print(
            f"| {over} / {under} | {spread([rates[over] / rates[under] for rates in rounds], 2)} |"
        )
    print(f"| `marl-core list`, seconds | {spread([list_seconds() for _ in range(11)], 2)} |")


if __name__ == "__main__":
    main()
