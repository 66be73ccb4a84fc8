"""Co-MADDPG between the best constant and the oracle, all on the same held-out episodes.

python benchmarks/wireless_study.py runs/wireless
"""

import statistics
import sys
from pathlib import Path

import marl_core

STEPS = {"standard": 64_000, "contested": 768_000}


def qoe(policy: str | Path, variant: str) -> float:
    settings = {"env.variant": variant, "eval.copies": 50}
    evaluation = marl_core.evaluate(policy, env="wireless", settings=settings, episodes=200)
    return evaluation.metrics["qoe_system"]


if __name__ == "__main__":
    for variant, steps in STEPS.items():
        runs = [
            marl_core.run(
                "wireless-comaddpg",
                settings={"env.variant": variant, "steps": steps, "seed": seed},
                out=Path(sys.argv[1], f"{variant}-{seed}"),
                progress=False,
            )
            for seed in range(3)
        ]
        scores = [qoe(run.folder, variant) for run in runs]
        for run, score in zip(runs, scores, strict=True):
            print(f"{run.folder.name}: {score:.4f} after {run.seconds:.0f} s", flush=True)
        names = ("random", "equal-allocation", "best-constant", "grid-oracle")
        *_, constant, oracle = references = [qoe(name, variant) for name in names]
        print(*(f"{name} {score:.4f}" for name, score in zip(names, references, strict=True)))
        if variant == "contested":
            print(f"Gap closed: {(statistics.fmean(scores) - constant) / (oracle - constant):.2f}")
