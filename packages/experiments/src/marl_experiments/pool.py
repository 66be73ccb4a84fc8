"""Running jobs on this machine."""

import logging
import subprocess
import time
from collections.abc import Callable, Sequence

import joblib

from marl_experiments.worker import Job

log = logging.getLogger(__name__)


def worker_count(asked: int | None, threads: int) -> int:
    """No more than the cores that this process may use can serve."""
    cores: int = joblib.cpu_count()
    most = max(cores // threads, 1)
    if asked and asked > most:
        log.warning("%d cores serve %d at once, at %d threads each.", cores, most, threads)
    return min(asked or most, most)


def run_locally(jobs: Sequence[Job], workers: int, on_end: Callable[[Job], None]) -> None:
    """A new process for each job, so that a crash or a leak stays with its run."""
    waiting = list(reversed(jobs))
    working: dict[subprocess.Popen[bytes], Job] = {}
    try:
        while waiting or working:
            while waiting and len(working) < workers:
                job = waiting.pop()
                working[job.start()] = job
            time.sleep(0.02)
            for process in [process for process in working if process.poll() is not None]:
                job = working.pop(process)
                job.finish(process)
                on_end(job)
    finally:
        for process in working:
            assert process.stdin is not None
            process.stdin.close()  # all at once, before waiting for any
        try:
            for process, job in working.items():
                job.finish(process)
        finally:  # a second signal has ended the wait; each run keeps its latest checkpoint
            for process in working:
                process.kill()
