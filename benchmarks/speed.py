"""One table of speeds. The contestants take turns, and ratios are taken within a round.

python benchmarks/speed.py PEER_PYTHON [--rounds N] [--only WORD...]
"""

import argparse
from statistics import median

import env_speeds
import learner_speeds
from timing import Contest, apart


def row(contest: Contest, rounds: int) -> str:
    ours, theirs, floors, memory = [], [], [], 0.0
    for _ in range(rounds):
        rate, peak = apart(contest.ours)
        ours.append(rate)
        if contest.floor:
            floors.append(apart(contest.floor)[0])
        theirs.append(apart(contest.theirs)[0])
        memory = max(memory, peak)
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    cells = (
        contest.job,
        f"{median(ours):,.0f}",
        f"{contest.rival}: {median(theirs):,.0f}",
        f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        f"{median(floors):,.0f}" if floors else "",
        f"{memory:.2f}",
    )
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=[""], help="jobs whose names hold a word")
    arguments = parser.parse_args()
    print(f"| Per second | Ours | Against | Ratio (range) | Floor | Peak GB |\n{'|---' * 6}|")
    for contest in (*learner_speeds.contests(arguments.peer_python), *env_speeds.contests()):
        if any(word in contest.job for word in arguments.only):
            print(row(contest, arguments.rounds), flush=True)
