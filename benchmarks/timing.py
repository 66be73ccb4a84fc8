"""What the speed benchmarks share: each contestant runs in a new process, on one thread."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

COMMAND = Path(sys.executable).with_name("marl-core")
ONE_THREAD = os.environ | {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MARL_REPORT": "0",
    "MARL_TENSORBOARD": "0",
}


def output_of(*command: object) -> str:
    return subprocess.run(
        [str(part) for part in command], env=ONE_THREAD, check=True, capture_output=True, text=True
    ).stdout


def metrics_of(env: str, learner: str, settings: Mapping[str, object]) -> list[dict[str, float]]:
    """A run's log. Logging and checkpoints count; evaluation, which peers don't do, is minimal."""
    settings = {"eval.every": 10**9, "eval.episodes": 1, **settings}
    with tempfile.TemporaryDirectory() as folder:
        output_of(
            *(COMMAND, "run", "--env", env, "--learner", learner, "--out", folder),
            *(f"--set={key}={json.dumps(value)}" for key, value in settings.items()),
        )
        return list(map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines()))


def spread(values: list[float], digits: int) -> str:
    median, least, most = (f"{f(values):.{digits}f}" for f in (statistics.median, min, max))
    return f"{median} ({least} to {most})"


def print_rounds(rounds: list[dict[str, float]], unit: str, *ratios: tuple[str, str]) -> None:
    """Each contestant's rate, and ratios taken within a round."""
    print("| Measure | Median (range) |\n|---|---|")
    for name in rounds[0]:
        print(f"| {name}, {unit} | {spread([rates[name] for rates in rounds], 0)} |")
    for over, under in ratios:
        print(f"| {over} / {under} | {spread([r[over] / r[under] for r in rounds], 2)} |")
