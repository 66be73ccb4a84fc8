"""Gaps to the solutions beside a folder of `.vrp` files, and the largest file's time and memory.

python benchmarks/cvrp_files.py FOLDER
"""

import json
import resource
import statistics
import sys
import time
from pathlib import Path

from timing import COMMAND, output_of

from marl_env_cvrp import search, solve_files, tour_cost
from marl_env_cvrp.loading import load

COLUMNS = ("Savings", "Policy", "Policy, polished", "Savings, polished", "PyVRP alone")
LARGEST_IN_MEAN = 200


def gaps(path: Path) -> list[float]:
    """In per cent. The last two have as much time as policy and polish together."""
    instance, reference = load(path)
    (ours,) = solve_files([path])
    (savings,) = solve_files([path], policy="savings", seconds=ours.seconds)
    alone = search(instance, ours.seconds)
    assert alone is not None
    assert reference is not None
    costs = (
        savings.policy_cost,
        ours.policy_cost,
        ours.cost,
        savings.cost,
        tour_cost(instance, alone),
    )
    return [100 * (cost / reference - 1) for cost in costs]


def row(name: str, values: list[float]) -> None:
    print(f"| {name} | {' | '.join(f'{value:.2f}' for value in values)} |", flush=True)


def main(folder: Path) -> None:
    instances = {path: load(path)[0] for path in sorted(folder.glob("*.vrp"))}
    sizes = {path: i.customers for path, i in instances.items() if i.coordinates is not None}
    largest, start = max(sizes, key=sizes.__getitem__), time.perf_counter()
    (solved,) = json.loads(output_of(COMMAND, "cvrp", "solve", largest, "--json"))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"{solved['name']}: {time.perf_counter() - start:.1f} s, {peak:.2f} GB\n")

    solve_files([min(sizes, key=sizes.__getitem__)], seconds=0)  # loads the compiled code
    print(f"| File | {' | '.join(COLUMNS)} |\n{'|---' * (1 + len(COLUMNS))}|")
    table = {}
    for path in sorted(sizes, key=sizes.__getitem__):
        table[path] = gaps(path)
        row(path.stem, table[path])
    small = [values for path, values in table.items() if sizes[path] <= LARGEST_IN_MEAN]
    means = [statistics.fmean(column) for column in zip(*small, strict=True)]
    row(f"Mean, up to {LARGEST_IN_MEAN} customers", means)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
