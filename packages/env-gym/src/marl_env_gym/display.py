"""Keeping pygame quiet, and MuJoCo from aborting, on a machine without a screen."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

_QUIET = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", "PYGAME_HIDE_SUPPORT_PROMPT": "1"}


@contextmanager
def without_missing_devices() -> Iterator[None]:
    """SDL would try each window system and sound card, and print an error for each that fails."""
    headless = sys.platform == "linux" and not any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY")))
    added = {name: value for name, value in _QUIET.items() if headless and name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def remember_opengl_failure(error: Exception) -> None:
    """Once MuJoCo has found no OpenGL, a second try aborts the process. Make it raise instead."""
    mujoco: Any = sys.modules.get("mujoco")
    if mujoco and isinstance(error, mujoco.FatalError) and "OpenGL" in (reason := str(error)):

        def refuse(*_: object) -> NoReturn:
            raise mujoco.FatalError(reason)

        mujoco.MjrContext = refuse
