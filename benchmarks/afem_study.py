"""ASMR++ against the baselines. The same command again reuses the runs that finished.

python benchmarks/afem_study.py runs/afem-study [STUDY...]
"""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import marl_core
from marl_env_afem import pareto
from marl_env_afem.pareto_curves import BASELINES

SIZES = (500, 1_000, 2_000)


class Arm(NamedTuple):
    settings: Mapping[str, Any] | None = None
    preset: str | None = "asmr-squared"
    seeds: tuple[int, ...] = (0,)


class Study(NamedTuple):
    arms: dict[str, Arm]
    problems: int
    baselines: tuple[str, ...] = ()


def _other_family(pde: str, arm: Arm) -> Study:
    return Study({pde: arm}, problems=25, baselines=("uniform", "residual-dorfler", "oracle"))


_HEAT = {"env.pde": "heat", "env.price_range": [5e-7, 4e-4], "eval.episodes": 1, "steps": 4_000}
STUDIES = {
    "baselines": Study({}, problems=100, baselines=tuple(BASELINES)),
    "poisson": Study({"asmr": Arm(seeds=(0, 1, 2))}, problems=100),
    "dqn": Study({"dqn": Arm(preset="asmr-dqn-poisson")}, problems=100),
    "paper-features": Study(
        {"paper-features": Arm({"env.features": "paper", "steps": 4_000})}, problems=100
    ),
    "defaults": Study(
        {"defaults": Arm({"env.name": "afem", "learner.name": "asmr"}, preset=None)}, problems=100
    ),
    "laplace": _other_family("laplace", Arm(preset="asmr-laplace")),
    "heat": _other_family("heat", Arm(_HEAT)),
    "elasticity": _other_family("elasticity", Arm(preset="asmr-elasticity", seeds=(0, 1, 2))),
}


def trained(folder: Path, arm: Arm, seed: int, device: str) -> marl_core.RunResult:
    if (folder / "checkpoint.safetensors").exists():
        return marl_core.resume(folder, progress=False)
    return marl_core.run(
        arm.preset, settings=arm.settings, seed=seed, device=device, out=folder, progress=False
    )


def main(out: Path, names: list[str], device: str) -> None:
    for name in names:
        study = STUDIES[name]
        runs = [
            trained(out / f"{label}-{seed}", arm, seed, device)
            for label, arm in study.arms.items()
            for seed in arm.seeds
        ]
        minutes = {str(run.folder): f"{run.seconds / 60:.1f}" for run in runs}
        curves = pareto(
            list(minutes),
            problems=study.problems,
            baselines=study.baselines,
            settings={"env.reference_refinements": 6},
        )
        print(f"\n{name}: squared error × 1e4 (share of {study.problems} problems in range)")
        for policy, curve in curves.items():
            errors = [(curve.error_at(size), curve.coverage(size)) for size in SIZES]
            cells = [
                f"{'-' if error is None else f'{1e4 * error:.3g}'} ({share:.2f})"
                for error, share in errors
            ]
            sizes = curve.means()[0]
            rising = (np.diff(curve.elements, axis=0) >= 0).all(axis=0).mean()
            sweep = f"{sizes.min():.0f} to {sizes.max():.0f} elements, monotone on {rising:.0%}"
            print(
                f"| {Path(policy).name} | {' | '.join(cells)} "
                f"| {sweep} | {minutes.get(policy, '')} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    main(arguments.out, arguments.studies, arguments.device)
