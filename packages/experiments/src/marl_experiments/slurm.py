"""Running jobs as a Slurm array."""

import json
import logging
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from attrs import frozen
from attrs.validators import ge, matches_re

from marl_core import UsageError, setting
from marl_experiments.layout import write_json
from marl_experiments.worker import STOPPED, Job

log = logging.getLogger(__name__)

_NAME = matches_re(r"\w[\w.,:-]*", re.ASCII)
_LARGEST_ARRAY = 1_000  # Slurm's default limit
_MOST_TIME_OUTS = 200
_POLL_SECONDS = (1, 30)


@frozen(kw_only=True)
class Slurm:
    partition: str | None = setting(None, "By default, the cluster's.", _NAME)
    account: str | None = setting(None, "By default, yours.", _NAME)
    minutes: int = setting(60, "Of a job, which then saves and queues again.", ge(3))
    memory: str | None = setting(None, "Of a job, such as 8G.", matches_re(r"[0-9]+[KMGT]?B?"))
    gpus: int = setting(0, "For each job.", ge(0))


def minutes_of(limit: str) -> int:
    """From Slurm's own forms: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Seconds round up."""
    if not (found := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", limit)):
        raise UsageError(f"--time takes minutes, H:M:S or D-H:M:S, not {limit!r}.")
    days, parts = found[1], [int(part) for part in found[2].split(":")]
    hours, minutes, seconds = ([0] * (days is None and len(parts) < 3) + parts + [0, 0])[:3]
    return (24 * int(days or 0) + hours) * 60 + minutes + -(-seconds // 60)


class _Task:
    """What submitit calls on the node. It calls `checkpoint` shortly before the time limit."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def __call__(self) -> None:
        notices: list[int] = []
        signal.signal(signal.SIGTERM, lambda number, _: notices.append(number))
        self._process = self.job.start()
        # Not Popen.wait, whose lock `checkpoint`, a signal's handler, would then wait for.
        os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT)
        self.job.finish(self._process)
        # Slurm is pre-empting or cancelling the job. Ending now would count as having completed.
        while notices and self._process.returncode in (STOPPED, -signal.SIGTERM):
            signal.pause()

    def checkpoint(self) -> Any:
        from submitit.helpers import DelayedSubmission

        if hasattr(self, "_process"):
            self.job.finish(self._process)
        return DelayedSubmission(_Task(self.job))


def require_slurm(sweep: Path) -> None:
    if not (shutil.which("sbatch") and shutil.which("squeue")):
        raise UsageError("--slurm needs sbatch and squeue, which are not on this machine's PATH.")
    if re.search(r"""[\x00-\x1f%'"\\]""", str(sweep.resolve())):
        raise UsageError("Slurm would misread a quote, %, \\ or line break in the path of --out.")


def queued(sweep: Path) -> dict[str, str]:
    """The sweep's runs that Slurm still has, with their jobs' IDs."""
    path = sweep / "slurm" / "jobs.json"
    if not path.exists() or not shutil.which("squeue"):
        return {}
    command = ["squeue", "--noheader", "--array", "--all", f"--user={os.getuid()}", "--format=%i"]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:
        raise UsageError(f"squeue failed: {answer.stderr.strip()}")
    live = set(answer.stdout.split())
    try:
        return {name: job for name, job in json.loads(path.read_bytes()).items() if job in live}
    except (ValueError, AttributeError, TypeError) as error:
        raise UsageError(f"{path} is damaged. Once its jobs have ended, delete it.") from error


def run_on_slurm(
    jobs: Sequence[Job], slurm: Slurm, at_once: int | None, on_end: Callable[[Job], None]
) -> None:
    """Submit those that aren't queued already, and wait for all."""
    sweep = jobs[0].slot.sweep
    ids = queued(sweep)
    new = [job for job in jobs if job.slot.name not in ids]
    firsts = range(0, len(new), _LARGEST_ARRAY)
    for first in firsts:
        share = at_once and max(at_once // len(firsts), 1)
        ids |= _submit(new[first : first + _LARGEST_ARRAY], slurm, share)
        write_json(sweep / "slurm" / "jobs.json", ids)
    arrays = " ".join(sorted({job.partition("_")[0] for job in ids.values()}))
    log.warning("The jobs go on if this command is stopped. To end them: scancel %s", arrays)
    waiting, pause = list(jobs), float(_POLL_SECONDS[0])
    while waiting:
        time.sleep(pause)
        pause = min(1.1 * pause, _POLL_SECONDS[1])
        try:
            live = queued(sweep)
        except UsageError as error:  # a busy controller often fails to answer
            log.warning("%s", error)
            continue
        for job in [job for job in waiting if job.slot.name not in live]:
            waiting.remove(job)
            on_end(job)


def _submit(jobs: Sequence[Job], slurm: Slurm, at_once: int | None) -> dict[str, str]:
    import submitit

    executor = submitit.SlurmExecutor(jobs[0].slot.sweep / "slurm", max_num_timeout=_MOST_TIME_OUTS)
    executor.update_parameters(
        job_name="marl-core",
        partition=slurm.partition,
        account=slurm.account,
        time=slurm.minutes,
        mem=slurm.memory,
        gres=f"gpu:{slurm.gpus}" if slurm.gpus else None,
        cpus_per_task=max(job.threads for job in jobs),
        array_parallelism=at_once or len(jobs),
        stderr_to_stdout=True,
        additional_parameters={"requeue": True},
    )
    try:
        submitted = executor.submit_array([_Task(job) for job in jobs])
    except submitit.core.utils.FailedJobError as error:
        raise UsageError(f"Slurm refused the jobs: {str(error).strip()}") from error
    return {job.slot.name: handle.job_id for job, handle in zip(jobs, submitted, strict=True)}
