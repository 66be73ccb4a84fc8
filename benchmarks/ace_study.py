"""SAC against ACE, three seeds each. The same command again finishes what is missing.

python benchmarks/ace_study.py runs/ace-study [--workers 2]
"""

import argparse
import json
import statistics
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import marl_core

SEEDS = (0, 1, 2)
HELD_OUT_EPISODES = 50


class Task(NamedTuple):
    preset: str | None
    env: str
    learners: tuple[str, ...] = ("sac", "ace")
    steps: int | None = None


TASKS = {
    "cheetah": Task("ace-cheetah", "gym:HalfCheetah-v5"),
    "drawer-dense": Task("ace-drawer", "gym:metaworld/drawer-close-v3"),
    "drawer-sparse": Task("ace-drawer", "gym:metaworld-sparse/drawer-close-v3"),
    "pendulum": Task(None, "gym:Pendulum-v1", ("sac",), 15_000),
}


class Outcome(NamedTuple):
    final: float  # the last policy, on held-out episodes
    curve: float  # the mean of the run's own evaluations: higher for faster learning
    minutes: float


def train_and_score(folder: Path, task: Task, learner: str, seed: int) -> Outcome:
    if (folder / "checkpoint.safetensors").exists():
        result = marl_core.resume(folder, progress=False)
    else:
        result = marl_core.run(
            task.preset,
            env=task.env,
            learner=learner,
            steps=task.steps,
            seed=seed,
            out=folder,
            progress=False,
        )
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    key = f"eval/{result.score}"
    return Outcome(
        final=marl_core.evaluate(folder, episodes=HELD_OUT_EPISODES).metrics[result.score],
        curve=statistics.fmean(line[key] for line in lines if key in line),
        minutes=result.seconds / 60,
    )


def _cell(values: list[float]) -> str:
    digits = 0 if max(map(abs, values)) > 10 else 2
    each = ", ".join(f"{value:.{digits}f}" for value in values)
    return f"{statistics.fmean(values):.{digits}f} ({each})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.workers) as pool:
        jobs = {
            (name, learner): [
                pool.submit(
                    train_and_score, arguments.out / f"{name}-{learner}-{seed}", task, learner, seed
                )
                for seed in SEEDS
            ]
            for name, task in TASKS.items()
            for learner in task.learners
        }
        print("| Task | Learner | Final score | Mean over training | Minutes a run |")
        print("|---|---|---|---|---|")
        for (name, learner), futures in jobs.items():
            finals, curves, minutes = map(list, zip(*(f.result() for f in futures), strict=True))
            cells = (
                name,
                f"`{learner}`",
                _cell(finals),
                _cell(curves),
                f"{statistics.fmean(minutes):.0f}",
            )
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
