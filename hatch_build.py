"""The root names its members by their paths here, so it can be installed but not distributed."""

from pathlib import Path
from typing import Any

import psutil
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_KEEPS_THE_FILE = {"build", "pyproject-build", "wheel"}


class OnlyToInstall(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # `pip install` and `pip wheel` call a backend alike, so only the caller tells them apart.
        callers = psutil.Process(), *psutil.Process().parents()[:1]
        words = {Path(word).name for process in callers for word in process.cmdline()}
        if self.target_name == "sdist" or (words & _KEEPS_THE_FILE and "install" not in words):
            raise SystemExit(
                "A distribution of the root would work only beside this checkout. "
                "Run `make wheels`, which builds every member into dist/."
            )
