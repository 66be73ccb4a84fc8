"""QMIX against QSIM at equal steps, on wins and Q bias. The same command again reuses runs.

python benchmarks/battle_study.py runs/battles [STUDY...]
"""

import sys
from pathlib import Path
from statistics import fmean
from typing import Any

import marl_core

COSINE = {"name": "qsim-sampled", "similarity": "cosine", "candidates": 15}
PAIR: dict[str, dict[str, Any]] = {
    "qmix": {"name": "qmix"},
    "qsim-cosine": {"name": "qsim", "target": COSINE},
}
FORMS = {
    "qsim": {"name": "qsim"},
    "qsim-neighbourhood": {"name": "qsim", "target": "qsim-neighbourhood"},
}
ONE_STEP = {label: {**table, "discount": 0.99, "trace_decay": 0} for label, table in PAIR.items()}
STUDIES: dict[str, tuple[str, int, dict[str, Any]]] = {
    "3m": ("3m", 300_000, PAIR),
    "3m-forms": ("3m", 300_000, FORMS),
    "3m-mappo": ("3m", 200_000, {"mappo": {"name": "mappo"}}),
    "8m": ("8m", 160_000, PAIR),
    "8m-mappo": ("8m", 200_000, {"mappo": {"name": "mappo"}}),
    "8m-one-step": ("8m", 160_000, ONE_STEP),
    "2c": ("2c_vs_64zg", 200_000, PAIR),
}


def measured(folder: Path, config: dict[str, Any]) -> dict[str, float]:
    """The last policy's wins on held-out episodes, and the rest over the run's second half."""
    if not folder.exists():
        marl_core.run(config, out=folder, progress=False)
    run = marl_core.read_run(marl_core.resume(folder, progress=False).folder)
    evaluation = marl_core.evaluate(folder, episodes=200, settings={"eval.copies": 100})
    late = [x for x in run.metrics if "eval/return" in x and 2 * x["step"] > config["steps"]]
    names = ("eval/win_rate", "q/value/predicted", "q/value/returned")
    wins, q, returned = (fmean(line.get(name, float("nan")) for line in late) for name in names)
    return {
        "Final wins": evaluation.metrics["win_rate"],
        "Late wins": wins,
        "Q − return": q - returned,
        "Q / return": q / returned if returned > 0 else float("nan"),
        "Minutes": run.metrics[-1]["seconds"] / 60,
    }


if __name__ == "__main__":
    for study in sys.argv[2:] or STUDIES:
        battle, steps, learners = STUDIES[study]
        for label, learner in learners.items():
            config = {"env": {"name": "battle", "map": battle}, "learner": learner, "steps": steps}
            runs = [
                measured(Path(sys.argv[1], f"{study}-{label}-{seed}"), config | {"seed": seed})
                for seed in range(3)
            ]
            cells = (
                f"{name}: " + ", ".join(f"{run[name]:.2f}" for run in runs) for name in runs[0]
            )
            print(f"| {study} | {label} | {' | '.join(cells)} |", flush=True)
