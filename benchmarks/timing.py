"""What the speed benchmarks share: each contestant runs in a new process, on one core."""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import marl_core

T = TypeVar("T")
COMMAND = Path(sys.executable).with_name("marl-core")
os.environ.update(
    OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MARL_REPORT="0", MARL_TENSORBOARD="0"
)

Rate = Callable[[], float]


class Round(NamedTuple):
    ours: float
    theirs: float
    memory: float


class Contest(NamedTuple):
    """Each rate is of the same work, per CPU-second."""

    job: str
    ours: Rate
    rival: str
    theirs: Rate

    def play(self) -> Round:
        ours, memory = apart(self.ours)
        return Round(ours, apart(self.theirs)[0], memory)


class Duel(NamedTuple):
    """Both take turns within one process, so that a machine's drift hits them alike."""

    job: str
    rival: str
    rates: Callable[[], tuple[float, float]]

    def play(self) -> Round:
        (ours, theirs), memory = apart(self.rates)
        return Round(ours, theirs, memory)


def output_of(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def apart(work: Callable[[], T]) -> tuple[T, float]:
    """Its result, and the peak memory of its process in GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_memory, work).result()


def _with_memory(work: Callable[[], T]) -> tuple[T, float]:
    if hasattr(os, "sched_setaffinity"):  # JAX has no other sure way to keep to one thread
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    return work(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def peer_rate(python: str, script: str, amount: int, *arguments: object) -> float:
    """The script prints its seconds last."""
    output = output_of(python, Path(__file__).with_name("peers") / script, *arguments)
    return amount / float(output.split()[-1])


class Training(NamedTuple):
    """A run, timed between two counts of `unit`. Logging is in that time, and evaluation isn't."""

    settings: Mapping[str, Any]
    first: int
    last: int
    unit: str = "step"

    def _lines(self) -> list[dict[str, float]]:
        settings = {"eval.every": 10**9, "eval.episodes": 1, **self.settings}
        lines = []

        def record(line: dict[str, float]) -> bool:
            lines.append(line | {"seconds": time.process_time()})
            return line[self.unit] < self.last

        with tempfile.TemporaryDirectory() as folder:
            marl_core.run(settings=settings, out=folder, progress=False, callback=record)
        return lines

    def rate(self) -> float:
        lines = self._lines()
        start, end = (next(x for x in lines if x[self.unit] >= n) for n in (self.first, self.last))
        assert end["step"] < self.settings["steps"], "a run's last line waits for an evaluation"
        return (end[self.unit] - start[self.unit]) / (end["seconds"] - start["seconds"])
