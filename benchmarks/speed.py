"""One table of speeds. The contestants take turns, and ratios are taken within a round.

python benchmarks/speed.py PEER_PYTHON JAXMARL_SOURCE [--rounds N] [--only WORD...]
"""

import argparse
from statistics import median

import env_speeds
import learner_speeds
from timing import Contest, Duel


def row(contest: Contest | Duel, rounds: int) -> str:
    ours, theirs, memory = zip(*(contest.play() for _ in range(rounds)), strict=True)
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    cells = (
        contest.job,
        f"{median(ours):,.0f}",
        f"{contest.rival}: {median(theirs):,.0f}",
        f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        f"{max(memory):.2f}",
    )
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python")
    parser.add_argument("jaxmarl_source", help="the unpacked source archive of JaxMARL 0.0.2")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", default=[""], help="rows that hold one of these")
    arguments = parser.parse_args()
    print(f"| Per CPU-second | Ours | Against | Ratio (range) | Peak GB |\n{'|---' * 5}|")
    learners = learner_speeds.contests(arguments.peer_python, arguments.jaxmarl_source)
    contests: list[Contest | Duel] = [*learners, *env_speeds.contests()]
    for contest in contests:
        if any(word in f"{contest.job} {contest.rival}" for word in arguments.only):
            print(row(contest, arguments.rounds), flush=True)
