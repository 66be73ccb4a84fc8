"""Reading and writing CVRPLIB's `.sol` files."""

import re
from decimal import Decimal
from pathlib import Path

from attrs import evolve, frozen

from marl_core import UsageError
from marl_env_cvrp.instances import Routes
from marl_env_cvrp.text import lines_of, quoted

_ROUTE = re.compile(r"route[\s_]*#?\s*\d*\s*:(.*)", re.IGNORECASE)
_LIKE_A_ROUTE = re.compile(r"route(?![a-z]).*|.*:\s*\d+(?:\s+\d+)+", re.IGNORECASE)
_COST = re.compile(r"(?:total[ _])?cost\b\s*[:=]?\s*(.*)", re.IGNORECASE)


@frozen
class Solution:
    routes: Routes
    cost: Decimal | None = None  # as the file states it

    def states(self, cost: float) -> bool:
        """Whether the stated cost is this one, rounded, or with its decimals cut short."""
        if self.cost is None:
            return False
        unit = 10.0 ** min(int(self.cost.as_tuple().exponent), 0)
        excess, noise = cost - float(self.cost), 1e-6 * cost * (unit < 1)  # of float32 sums
        return abs(excess) <= unit / 2 + noise or 0 < excess < unit < 1


def read_solution(path: str | Path) -> Solution:
    """Read the routes and the stated cost from a CVRPLIB solution file.

    Lines of other words, such as a running time, are passed over.
    """
    routes, cost = [], None
    for line in lines_of(Path(path)):
        if route := _ROUTE.fullmatch(line.text):
            routes.append(evolve(line, text=route[1]).whole_numbers())
        elif stated := _COST.fullmatch(line.text):
            if len(evolve(line, text=stated[1]).numbers()) != 1 or cost is not None:
                raise line.error("a solution has one cost, written as in 'Cost 784'.")
            cost = Decimal(stated[1].partition("#")[0])
        elif not line.text[0].isalpha() or _LIKE_A_ROUTE.fullmatch(line.text):
            raise line.error(f"{quoted(line.text)} should be written as in 'Route #1: 4 2 7'.")
    if not any(routes):
        raise UsageError(f"{path} has no routes, written as in 'Route #1: 4 2 7'.")
    return Solution(routes, cost)


def cost_text(cost: float) -> str:
    return str(int(cost)) if cost.is_integer() else f"{cost:.10g}"


def solution_text(routes: Routes, cost: float) -> str:
    lines = [f"Route #{n}: {' '.join(map(str, route))}" for n, route in enumerate(routes, 1)]
    return "\n".join([*lines, f"Cost {cost_text(cost)}", ""])
