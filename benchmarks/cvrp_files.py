"""Gaps to the solutions beside `.vrp` files: our search, PyVRP and HGS, at equal CPU time.

python benchmarks/cvrp_files.py SECONDS FILE...

We and PyVRP start from savings. Our time includes that and our setting up, and PyVRP's doesn't.
"""

import sys
import time
from pathlib import Path

import numpy as np
from attrs import evolve
from cvrp_peers import by_hgs, by_pyvrp

from marl_env_cvrp import Instance, faults, savings_routes, tour_cost
from marl_env_cvrp.instances import Routes
from marl_env_cvrp.loading import load
from marl_env_cvrp.searching.driving import Budget, run_search

_LARGEST_FOR_HGS = 1_000  # customers. Beyond, its first solution takes longer than these budgets


def ours(instance: Instance, seconds: float) -> Routes | None:
    started, start = time.process_time(), savings_routes(instance)
    left = max(seconds - (time.process_time() - started), 1e-3)
    return run_search(instance, start, Budget(seconds=left, clock=time.process_time)).routes


def gaps(path: Path, seconds: float) -> list[float]:
    """In per cent; NaN where a solver gives nothing feasible."""
    instance, reference = load(path)
    assert reference is not None
    found = (
        ours(evolve(instance), seconds),
        by_pyvrp(instance, seconds, savings_routes(instance)),
        by_hgs(instance, seconds) if instance.customers <= _LARGEST_FOR_HGS else None,
    )
    costs = [tour_cost(instance, r) if r and not faults(instance, r) else np.nan for r in found]
    return [100 * (cost / reference - 1) for cost in costs]


def row(name: str, values: list[float]) -> None:
    print(f"| {name} | {' | '.join(f'{value:.2f}' for value in values)} |", flush=True)


if __name__ == "__main__":
    paths, table = list(map(Path, sys.argv[2:])), []
    ours(load(paths[0])[0], 0.0)  # loads the compiled code
    print("| File | marl-core | PyVRP | HGS |\n|---|---|---|---|")
    for file in paths:
        table.append(gaps(file, float(sys.argv[1])))
        row(file.stem, table[-1])
    row("Mean", np.mean(table, axis=0).tolist())
