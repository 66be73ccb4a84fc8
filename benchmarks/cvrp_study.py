"""POMO ×8 against PyVRP at a second an instance. The same command again reuses what finished.

python benchmarks/cvrp_study.py runs/cvrp-study [20] [50]
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cvrp_peers import by_pyvrp

import marl_core
from marl_env_cvrp import CvrpEnv, CvrpSettings, tour_cost

INSTANCES = 200


class Arm(NamedTuple):
    regret: bool
    seed: int
    steps: int


RUNS = {
    20: [
        *(Arm(regret, seed, 3_000_000) for regret in (True, False) for seed in range(3)),
        Arm(True, 0, 12_000_000),
    ],
    50: [Arm(True, 0, 12_000_000)],
}


def pyvrp_costs(path: Path, customers: int, seeds: list[int]) -> list[float]:
    if not path.exists():
        costs = []
        for instance in map(CvrpEnv(CvrpSettings(customers=customers), 1).instance, seeds):
            routes = by_pyvrp(instance, 1.0)
            assert routes is not None
            costs.append(tour_cost(instance, routes))
        path.write_text(json.dumps(costs))
    return list(json.loads(path.read_text()))


def trained(folder: Path, customers: int, arm: Arm) -> marl_core.RunResult:
    if (folder / "checkpoint.safetensors").exists():
        return marl_core.resume(folder, progress=False)
    settings = {"env.regret": arm.regret, "steps": arm.steps}
    return marl_core.run(
        f"pomo-{customers}", settings=settings, seed=arm.seed, out=folder, progress=False
    )


def main(out: Path, customers: int) -> None:
    out.mkdir(parents=True, exist_ok=True)
    size = {"env.customers": customers}
    results = {
        name: marl_core.evaluate(name, env="cvrp", settings=size, episodes=INSTANCES)
        for name in ("nearest-neighbour", "savings")
    }
    seeds = results["savings"].seeds
    reference = np.array(pyvrp_costs(out / f"pyvrp-{customers}.json", customers, seeds))
    for arm in RUNS[customers]:
        folder = out / f"{customers}-{'regret' if arm.regret else 'plain'}-{arm.steps}-{arm.seed}"
        run = trained(folder, customers, arm)
        label = f"{folder.name}, {run.seconds:.0f} s"
        results[label] = marl_core.evaluate(folder, settings={"env.repeats": 8}, episodes=INSTANCES)
    print(f"| PyVRP, n = {customers} | {reference.mean():.3f} | |")
    for label, result in results.items():
        assert result.seeds == seeds
        gaps = 100 * (np.array([episode["cost"] for episode in result.per_episode]) / reference - 1)
        error = gaps.std(ddof=1) / INSTANCES**0.5
        print(f"| {label} | {result.metrics['cost']:.3f} | {gaps.mean():.2f}% ± {error:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("sizes", nargs="*", type=int, default=list(RUNS))
    arguments = parser.parse_args()
    for size in arguments.sizes:
        main(arguments.out, size)
