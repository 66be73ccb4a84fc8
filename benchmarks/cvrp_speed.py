"""Training instances per second beside rl4co's POMO, at equal model, batch and starts.

python benchmarks/cvrp_speed.py PEER_PYTHON [--starts N] [--rounds N]
"""

import argparse
from pathlib import Path

from timing import metrics_of, output_of, print_rounds

CUSTOMERS, BATCH, UPDATES = 50, 32, 20
MODEL = {"width": 64, "layers": 3, "heads": 4, "feed_forward": 128}
_MOST_STEPS = 80  # of an instance, with room to spare


def our_rate(starts: int, regret: bool) -> float:
    """Over the same updates as the peer's: the second twenty."""
    settings = {f"learner.{name}": size for name, size in MODEL.items()} | {
        "env.customers": CUSTOMERS,
        "env.starts": starts,
        "env.regret": regret,
        "copies": BATCH,
        "steps": 2 * UPDATES * BATCH * (_MOST_STEPS + 10 * regret),
        "log_every": 1,
    }
    seconds = {line["episodes"]: line["seconds"] for line in metrics_of("cvrp", "pomo", settings)}
    return UPDATES * BATCH / (seconds[2 * UPDATES * BATCH] - seconds[UPDATES * BATCH])


def peer_rate(python: str, starts: int) -> float:
    script = Path(__file__).with_name("rl4co_pomo.py")
    output = output_of(python, script, CUSTOMERS, BATCH, starts, *MODEL.values(), UPDATES)
    return UPDATES * BATCH / float(output.split()[-1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python")
    parser.add_argument("--starts", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    rounds = [
        {
            "rl4co": peer_rate(arguments.peer_python, arguments.starts),
            "pomo": our_rate(arguments.starts, regret=False),
            "pomo with regret": our_rate(arguments.starts, regret=True),
        }
        for _ in range(arguments.rounds)
    ]
    print_rounds(rounds, "instances per second", ("pomo", "rl4co"), ("pomo with regret", "rl4co"))
