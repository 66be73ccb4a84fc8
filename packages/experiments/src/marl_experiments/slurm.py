"""Running jobs as a Slurm array."""

import io
import json
import logging
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from marl_core import UsageError
from marl_experiments.layout import write_json
from marl_experiments.slurm_options import Slurm
from marl_experiments.worker import STOPPED, Job

log = logging.getLogger(__name__)

_DEFAULT_LIMITS = {"MaxArraySize": 1_001, "MaxJobCount": 10_000}
_FULL = re.compile("MaxSubmit|GrpSubmit|temporarily unavailable|temporarily unable", re.IGNORECASE)
_HELD_BACK = re.compile("Limit|^QOS|^Assoc|^Max")  # of the reasons for which a job is pending
_OWN_LIMIT = re.compile("PerUser|AssocMaxSubmit")  # if full with no job of the user's, it is zero
_MOST_TIME_OUTS = 200
_POLL_SECONDS = (1, 30)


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


def _ask(*command: str) -> str:
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:
        raise UsageError(f"{command[0]} failed: {answer.stderr.strip()}")
    return answer.stdout


def _my_jobs() -> dict[str, str]:
    """Each of the user's jobs, by ID, with the reason for which it waits."""
    listing = _ask(
        "squeue", "--noheader", "--array", "--all", f"--user={os.getuid()}", "--format=%i %r"
    )
    return dict(line.strip().partition(" ")[::2] for line in listing.splitlines())


def _submitted(sweep: Path) -> dict[str, str]:
    """The latest job's ID, for each run that has had one."""
    path = sweep / "slurm" / "jobs.json"
    try:
        return {name: str(job) for name, job in json.loads(path.read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except (ValueError, AttributeError) as error:
        raise UsageError(f"{path} is damaged. Once its jobs have ended, delete it.") from error


def queued(sweep: Path) -> dict[str, str]:
    """The sweep's runs that Slurm still has, with their jobs' IDs."""
    submitted = _submitted(sweep) if shutil.which("squeue") else {}
    live = _my_jobs() if submitted else {}
    return {name: job for name, job in submitted.items() if job in live}


def _limits() -> dict[str, int]:
    text = _ask("scontrol", "show", "config") if shutil.which("scontrol") else ""
    stated = {name: int(value) for name, value in re.findall(r"(?m)^(Max\w+) += (\d+)$", text)}
    limits = _DEFAULT_LIMITS | stated
    if tasks := re.search(r"max_array_tasks=(\d+)", text):
        limits["MaxArraySize"] = min(limits["MaxArraySize"], int(tasks[1]) + 1)
    return limits


def run_on_slurm(
    jobs: Sequence[Job], slurm: Slurm, at_once: int | None, on_end: Callable[[Job], None]
) -> None:
    """Submit those that aren't queued already, as the cluster's limits allow, and wait for all."""
    queue, pause = _Queue(jobs, slurm, at_once), float(_POLL_SECONDS[0])
    queue.submit_what_fits()
    while queue.unsubmitted or queue.live:
        time.sleep(pause)
        pause = min(1.1 * pause, _POLL_SECONDS[1])
        try:
            ended = queue.take_ended()
        except UsageError as error:  # a busy controller often fails to answer
            log.warning("%s", error)
            continue
        for job in ended:
            on_end(job)
        queue.submit_what_fits()


class _Queue:
    """A sweep's jobs, on their way into Slurm and out of it."""

    def __init__(self, jobs: Sequence[Job], slurm: Slurm, at_once: int | None) -> None:
        self._sweep, self._slurm, self._at_once = jobs[0].slot.sweep, slurm, at_once
        self._ids, self._limits, self._said = queued(self._sweep), _limits(), set[str]()
        self.live = [job for job in jobs if job.slot.name in self._ids]
        self.unsubmitted = [job for job in jobs if job.slot.name not in self._ids]
        self._largest = max(self._limits["MaxArraySize"] - 1, 1)
        self._size = self._largest  # of the next array to try
        self._say_how_to_cancel()

    def take_ended(self) -> list[Job]:
        reasons = _my_jobs()
        ended = [job for job in self.live if self._ids[job.slot.name] not in reasons]
        self.live = [job for job in self.live if self._ids[job.slot.name] in reasons]
        for reason in {reasons[self._ids[job.slot.name]] for job in self.live}:
            if _HELD_BACK.search(reason) and reason != "JobArrayTaskLimit":  # that one is --workers
                self._say(f"Jobs are waiting for a limit of the cluster: {reason}.")
        return ended

    def submit_what_fits(self) -> None:
        """Only sbatch knows of a QOS's or an account's limits, so a refused array is halved."""
        self._size = min(max(2 * self._size, self._at_once or 1), self._largest)
        while self.unsubmitted:
            # Under --workers, arrays take turns, so a smaller one would leave workers idle.
            fewest = (self._at_once or 1) if self.live else 1
            fewest = min(fewest, len(self.unsubmitted), self._largest)
            count = min(max(self._size, fewest), len(self.unsubmitted), self._room())
            refusal = self._submit(self.unsubmitted[:count]) if count >= fewest else "MaxJobCount"
            if refusal is None:
                continue
            if count > fewest:
                self._size = count // 2
                continue
            if count == 1 and _OWN_LIMIT.search(refusal) and not (self.live or _my_jobs()):
                raise UsageError(f"Slurm refused the jobs: {refusal}")
            self._say(
                f"Waiting for the cluster's limit on queued jobs ({refusal}). Keep this command "
                "running, or give it again later, so that the remaining runs are submitted."
            )
            return

    def _room(self) -> int:
        """The controller counts everyone's jobs, and finished ones for some minutes more."""
        try:
            known = _ask("squeue", "--noheader", "--array", "--all", "--states=all", "--format=%i")
        except UsageError as error:
            log.warning("%s", error)
            return 0
        return self._limits["MaxJobCount"] - 1 - len(known.split())

    def _submit(self, jobs: Sequence[Job]) -> str | None:
        """None if Slurm took them, and otherwise the limit that is in the way."""
        import submitit

        options = self._slurm.options(max(job.threads for job in jobs))
        if self._at_once and self.live:  # Slurm limits each array apart, so they take turns
            earlier = "afterany:" + ":".join(self._arrays())
            options["dependency"] = ",".join(filter(None, (options.get("dependency"), earlier)))
        executor = submitit.SlurmExecutor(self._sweep / "slurm", max_num_timeout=_MOST_TIME_OUTS)
        executor.update_parameters(
            job_name=options.pop("job-name"),
            time=self._slurm.minutes,
            array_parallelism=self._at_once or len(jobs),
            stderr_to_stdout=True,
            additional_parameters=options,
            srun_args=["--ntasks=1", f"--cpus-per-task={options['cpus-per-task']}"],
        )
        try:
            with redirect_stderr(io.StringIO()):  # submitit prints what it then raises
                handles = executor.submit_array([_Task(job) for job in jobs])
        except submitit.core.utils.FailedJobError as error:
            if not _FULL.search(str(error)):
                raise UsageError(f"Slurm refused the jobs: {str(error).strip()}") from error
            return str(error).strip().splitlines()[0].removeprefix("sbatch: error: ")
        self._ids |= {job.slot.name: one.job_id for job, one in zip(jobs, handles, strict=True)}
        write_json(self._sweep / "slurm" / "jobs.json", self._ids)
        self.live, self.unsubmitted = [*self.live, *jobs], self.unsubmitted[len(jobs) :]
        self._say_how_to_cancel()
        return None

    def _arrays(self) -> list[str]:
        return sorted({self._ids[job.slot.name].partition("_")[0] for job in self.live})

    def _say_how_to_cancel(self) -> None:
        if self.live:
            arrays = " ".join(self._arrays())
            self._say(f"The jobs go on if this command is stopped. To end them: scancel {arrays}")

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            log.warning("%s", message)
