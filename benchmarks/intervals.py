"""How often the 95% intervals hold the true value, on simulated scores."""

from collections.abc import Callable

import numpy as np

from marl_core import Array
from marl_experiments import improvement_estimate, iqm, iqm_estimate

TRIALS, SEEDS = 10_000, (3, 4, 5, 10)
rng = np.random.default_rng(0)
DRAWS: dict[str, Callable[[int], Array]] = {
    "normal": lambda n: rng.normal(size=n),
    "log-normal": lambda n: rng.lognormal(size=n),
    "one run in five fails": lambda n: rng.normal(size=n) - 10 * (rng.random(n) < 0.2),
}


def row(name: str, covers: Callable[[int], bool]) -> None:
    shares = [np.mean([covers(seeds) for _ in range(TRIALS)]) for seeds in SEEDS]
    print(f"| {name} | {' | '.join(f'{share:.0%}' for share in shares)} |")


def iqm_row(name: str, draw: Callable[[int], Array]) -> None:
    truth = float(iqm(draw(2_000_000)))
    row(f"IQM, {name}", lambda seeds: iqm_estimate([draw(seeds)]).covers(truth))


if __name__ == "__main__":
    print(f"| Seeds | {' | '.join(map(str, SEEDS))} |\n{'|---' * (1 + len(SEEDS))}|")
    for name, draw in DRAWS.items():
        iqm_row(name, draw)
    normal = DRAWS["normal"]
    chance = float(np.mean(normal(2_000_000) + 0.5 > normal(2_000_000)))
    row(
        "probability of improvement, normal, half a deviation apart",
        lambda seeds: improvement_estimate([normal(seeds) + 0.5], [normal(seeds)]).covers(chance),
    )
