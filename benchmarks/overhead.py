"""Where each method's default run spends its time, and how that grows with ten times the work.

python benchmarks/overhead.py [METHOD...]
"""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from unittest.mock import patch

from timing import apart

import marl_core
from marl_core.runtime import loop

RUNS: dict[str, dict[str, Any]] = {
    "ace": {"env.name": "gym:Pendulum-v1", "steps": 3_000},
    "asmr": {"env.name": "afem", "steps": 400},
    "pomo": {"env.name": "cvrp", "steps": 60_000},
    "co-maddpg": {"env.name": "wireless", "steps": 50_000},
    "qsim": {"env.name": "battle", "steps": 20_000},
}
LARGER: dict[str, dict[str, dict[str, Any]]] = {
    "ace": {"10 × copies": {"copies": 10}},
    "asmr": {"10 × copies": {"copies": 40}},
    "pomo": {
        "10 × steps": {"steps": 600_000},
        "10 × copies": {"copies": 320},
        "10 × customers": {"env.customers": 200, "steps": 20_000},
    },
    "co-maddpg": {"10 × steps": {"steps": 500_000}, "10 × copies": {"copies": 640}},
    "qsim": {"10 × steps": {"steps": 200_000}, "10 × copies": {"copies": 160}},
}


def shares(settings: Mapping[str, Any]) -> tuple[float, dict[str, float]]:
    """Steps a second, and each part's share of the time. The loop has whatever is left."""
    seconds: dict[str, float] = defaultdict(float)

    def timed(part: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments)
            seconds[part] += time.perf_counter() - start
            return result

        return call

    def watched(self: Any, registry: Any, parts: Any) -> None:
        build(self, registry, parts)
        calls = [("environment", parts.env, name) for name in ("step", "reset")]
        calls += [("environment", shaper, "shape") for shaper in parts.shapers]
        calls += [("learner", parts.learner, name) for name in ("act", "observe", "update")]
        calls += [("evaluation", self, "_evaluate"), ("all", self, "run")]
        for part, owner, name in calls:
            setattr(owner, name, timed(part, getattr(owner, name)))

    build = loop.Loop.__init__
    with patch.object(loop.Loop, "__init__", watched), tempfile.TemporaryDirectory() as folder:
        steps = marl_core.run(settings=settings, out=folder, progress=False).step
    whole = seconds.pop("all")
    seconds["loop"] = whole - sum(seconds.values())
    return steps / whole, {part: spent / whole for part, spent in seconds.items()}


if __name__ == "__main__":
    parts = ("environment", "learner", "evaluation", "loop")
    print(
        f"| Run | Steps a second | {' | '.join(map(str.title, parts))} | Peak GB |\n{'|---' * 7}|"
    )
    for method in sys.argv[1:] or RUNS:
        usual = {"learner.name": method, **RUNS[method]}
        rows: dict[str, Any] = {
            f"`{method}` on `{usual['env.name']}`, {usual['steps']:,} steps": {}
        } | LARGER.get(method, {})
        for label, changes in rows.items():
            (rate, share), memory = apart(partial(shares, usual | changes))
            cells = " | ".join(f"{share[part]:.1%}" for part in parts)
            print(f"| {label} | {rate:,.0f} | {cells} | {memory:.2f} |", flush=True)
