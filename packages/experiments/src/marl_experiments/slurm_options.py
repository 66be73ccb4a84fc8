"""What a sweep asks of Slurm for each job."""

import re
from collections.abc import Mapping
from typing import Any

from attrs import frozen
from attrs.validators import ge, matches_re

from marl_core import UsageError, setting

_NAME = matches_re(r"\w[\w.,:-]*", re.ASCII)
_OURS = {  # sbatch's options that a sweep depends on, or that have a setting here
    **dict.fromkeys(
        ("array", "output", "error", "open-mode", "wrap", "wait", "test-only", "chdir")
    ),
    **dict.fromkeys(("nodes", "ntasks", "ntasks-per-node", "signal", "no-requeue", "clusters")),
    "time": "--time",
}


def _check_sbatch(_settings: object, _field: object, options: Mapping[str, Any]) -> None:
    for key, value in options.items():
        if not re.fullmatch(r"[a-z][a-z-]+", key):
            raise ValueError(f"{key!r} is no long option of sbatch, such as mail-type")
        # sbatch takes any unambiguous start of an option's name.
        if ours := next((name for name in _OURS if name.startswith(key)), None):
            remedy = f"; use {_OURS[ours]}" if _OURS[ours] else ""
            raise ValueError(f"the sweep sets sbatch's --{ours} itself{remedy}")
        if re.search(r"""[\x00-\x1f'\\]""", str(value)):
            raise ValueError(f"sbatch would misread a quote, \\ or line break in --{key}")


@frozen(kw_only=True)
class Slurm:
    """The options with which a sweep's jobs are submitted to Slurm."""

    partition: str | None = setting(None, "The partition; by default, the cluster's.", _NAME)
    account: str | None = setting(None, "The account to charge; by default, yours.", _NAME)
    qos: str | None = setting(None, "The quality of service to ask for.", _NAME)
    constraint: str | None = setting(
        None, "Features that a node must have.", matches_re(r"[\w.,:&|*()\[\]-]+", re.ASCII)
    )
    minutes: int = setting(60, "A job's time limit, before which it saves and requeues.", ge(3))
    memory: str | None = setting(
        None, "A job's memory, such as 8G.", matches_re(r"[0-9]+[KMGT]?B?")
    )
    gpus: int = setting(0, "The number of GPUs for each job.", ge(0))
    gpu_type: str | None = setting(None, "Their type, such as a100.", _NAME)
    sbatch: dict[str, Any] = setting(
        {}, "Other options of sbatch, by long name; true for a flag.", _check_sbatch
    )

    def __attrs_post_init__(self) -> None:
        if self.gpu_type and not self.gpus:
            raise ValueError("'gpu_type' needs a number of 'gpus'")

    def options(self, threads: int) -> dict[str, Any]:
        """sbatch's, by long name, less the time limit."""
        gpus = ":".join(filter(None, ("gpu", self.gpu_type, str(self.gpus)))) if self.gpus else None
        gres = ",".join(filter(None, (gpus, self.sbatch.get("gres"))))
        named = {
            "job-name": "marl-core",
            "partition": self.partition,
            "account": self.account,
            "qos": self.qos,
            "constraint": self.constraint,
            "mem": self.memory,
            "cpus-per-task": threads,
            # Without it, a job that is given more CPUs than it asked for runs a task on each.
            "ntasks": 1,
            "requeue": True,
        }
        options = named | self.sbatch | {"gres": gres or None}
        return {
            key: value
            for key, value in options.items()
            if value not in (None, "") and value is not False
        }


def minutes_of(limit: str) -> int:
    """From Slurm's own forms: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Seconds round up."""
    if not (found := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", limit)):
        raise UsageError(f"--time takes minutes, H:M:S or D-H:M:S, not {limit!r}.")
    days, parts = found[1], [int(part) for part in found[2].split(":")]
    hours, minutes, seconds = ([0] * (days is None and len(parts) < 3) + parts + [0, 0])[:3]
    return (24 * int(days or 0) + hours) * 60 + minutes + -(-seconds // 60)
