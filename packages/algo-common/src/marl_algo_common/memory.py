"""Refusing an allocation at the start, so that the system doesn't kill the run hours in."""

from pathlib import Path

import psutil

from marl_core import UsageError


def require_memory(size: int, what: str, settings: str) -> None:
    """`size` is in bytes, and `settings` names those that it depends on."""
    # What this process holds counts as free: on resuming, that is the saved buffer itself.
    free = psutil.virtual_memory().available + psutil.Process().memory_info().rss
    available = min([free, *_control_group_limits()])
    if size > available:
        raise UsageError(
            f"{what} needs {size / 1e9:,.2f} GB of memory, and {available / 1e9:,.2f} GB "
            f"are available. Free some or, in a new run, lower {settings}."
        )


def _control_group_limits(
    membership: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> list[int]:
    """The limits that a container or a cluster job sets, which psutil doesn't see."""
    lines = membership.read_text().splitlines() if membership.exists() else []
    groups = [Path(line.removeprefix("0::/")) for line in lines if line.startswith("0::/")]
    files = [root / level / "memory.max" for group in groups for level in (group, *group.parents)]
    limits = [file.read_text().strip() for file in files if file.exists()]
    return [int(limit) for limit in limits if limit.isdigit()]
