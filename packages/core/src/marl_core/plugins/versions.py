"""The versions that a run's results depend on, and the range of core that a plugin needs."""

import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata

from packaging.requirements import Requirement


@cache
def core_version() -> str:
    return metadata.version("marl-core")


def unmet_core_range(requirements: Iterable[str]) -> str | None:
    """pip only warns of such a conflict, and `--no-deps` doesn't even do that."""
    for line in requirements:
        if re.match(r"marl[-_.]core(?![\w.-])", line, re.IGNORECASE):
            wanted = Requirement(line)
            applies = wanted.marker is None or wanted.marker.evaluate({"extra": ""})
            if applies and not wanted.specifier.contains(core_version(), prereleases=True):
                return str(wanted.specifier)
    return None


def versions_of(packages: Iterable[str]) -> dict[str, str]:
    """Python, core, the packages given, and whichever of their requirements are installed."""
    owners = {"marl-core", *filter(None, packages)}
    requirements = (line for owner in owners for line in metadata.requires(owner) or ())
    names = owners | {re.split(r"[^\w.-]", line)[0].lower() for line in requirements}
    versions = {"python": platform.python_version()}
    for name in sorted(names):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
