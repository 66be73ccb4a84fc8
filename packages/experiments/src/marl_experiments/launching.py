"""Starting jobs, here or on Slurm, for a command that owns a folder of runs."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from marl_core import UsageError
from marl_core.toolkit import Claim, Stopped, claimed
from marl_experiments import pool
from marl_experiments.slurm import queued, require_slurm, run_on_slurm
from marl_experiments.slurm_options import Slurm
from marl_experiments.worker import Job


def require_place(out: Path, workers: int | None, slurm: Slurm | None) -> None:
    if workers is not None and workers < 1:
        raise UsageError(f"--workers must be 1 or more, not {workers}.")
    if slurm:
        require_slurm(out)


@contextmanager
def owning(out: Path, record: str, what: str) -> Iterator[Claim]:
    """Claim a folder that is empty, or that has the file `record` from an earlier `what`."""
    if out.exists() and not (out / record).exists():
        ours = (".lock", ".partial")
        if not out.is_dir() or any(not entry.name.startswith(ours) for entry in out.iterdir()):
            raise UsageError(f"{out} is already in use, and holds no {what}. Choose another --out.")
    with claimed(out) as claim, _terminated_as_interrupted():
        yield claim


def require_none_queued(out: Path, slurm: Slurm | None) -> None:
    if not slurm and queued(out):
        raise UsageError(f"{out} has jobs on Slurm. Add --slurm to wait for them.")


def run_jobs(
    jobs: Sequence[Job], workers: int | None, slurm: Slurm | None, on_end: Callable[[Job], None]
) -> None:
    if jobs and slurm:
        run_on_slurm(jobs, slurm, workers, on_end)
    elif jobs:
        threads = max(job.threads for job in jobs)
        pool.run_locally(jobs, pool.worker_count(workers, threads), on_end)


@contextmanager
def _terminated_as_interrupted() -> Iterator[None]:
    """So that the sweep waits for its runs to save, as after Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(number: int, _frame: object) -> None:
        raise Stopped(number)

    previous = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
