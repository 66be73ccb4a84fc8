"""The versions that a run's results depend on."""

import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata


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
