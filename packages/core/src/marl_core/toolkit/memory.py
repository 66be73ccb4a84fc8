"""Refusing an allocation at the start, so that the system doesn't kill the run hours in."""

from collections.abc import Iterator
from pathlib import Path

import psutil

from marl_core.contracts.errors import UsageError

_ALWAYS_FITS = 20_000_000  # bytes, for which asking the system would cost more than allocating


def require_memory(size: float, what: str, settings: str) -> None:
    """Raise `UsageError` unless `size` bytes fit. `settings` names those that it depends on."""
    if size > _ALWAYS_FITS and size > (available := available_memory()):
        raise UsageError(
            f"{what} needs {size / 1e9:,.2f} GB of memory, and {available / 1e9:,.2f} GB "
            f"are available. Free some or, in a new run, lower {settings}."
        )


def available_memory() -> int:
    """The bytes that this process may use, within any limit of its container or cluster job."""
    process = psutil.Process()
    used = process.memory_info()
    # What this process holds counts as free: on resuming, that is the saved buffer itself.
    limits = [psutil.virtual_memory().available + used.rss, *_control_group_limits()]
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) >= 0:
        limits.append(limit - used.vms + used.rss)
    return int(min(limits))


def _control_group_limits(
    membership: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> Iterator[int]:
    """Linux's limits on this process's group and its parents, which psutil doesn't see."""
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers:  # version 2 has a single hierarchy
            mount, limit = root, "memory.max"
        elif "memory" in controllers.split(","):
            mount, limit = root / "memory", "memory.limit_in_bytes"
        else:
            continue
        group = Path(name.lstrip("/"))
        for file in (mount / level / limit for level in (group, *group.parents)):
            if file.exists() and (text := file.read_text().strip()).isdigit():
                yield int(text)
