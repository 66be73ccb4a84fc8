"""A CPU-bound sweep on one worker and on two, and `compare` on 500 runs."""

import shutil
import tempfile
import time
from pathlib import Path

import tomli_w
from timing import COMMAND, output_of

from marl_core.toolkit import overridden, read_toml

SWEEP = """
steps = 60_000
log_every = 600
env = { name = "gym:CartPole-v1" }
learner = { name = "ppo" }
sweep = { seed = [0, 1, 2, 3] }
"""


def seconds(*arguments: object) -> float:
    start = time.perf_counter()
    output_of(COMMAND, *arguments)
    return time.perf_counter() - start


def many_runs(source: Path, folder: Path) -> None:
    """50 methods of 10 seeds: the results of one real run, under other configurations."""
    for index in range(500):
        run = folder / str(index)
        run.mkdir(parents=True)
        config = read_toml(source / "config.toml") | {"seed": index % 10}
        config = overridden(config, {"learner.epochs": 1 + index // 10})
        (run / "config.toml").write_text(tomli_w.dumps(config))
        for name in ("run.json", "metrics.jsonl"):
            shutil.copy(source / name, run)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "sweep.toml").write_text(SWEEP)
        one, two = (
            seconds("sweep", folder / "sweep.toml", "--out", folder / str(n), "--workers", n)
            for n in (1, 2)
        )
        print(f"One worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times as fast")
        many_runs(folder / "1/runs/seed=0", folder / "many")
        print(f"compare on 500 runs: {seconds('compare', folder / 'many', '--json'):.1f} s")
