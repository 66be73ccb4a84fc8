"""Importing a user's module from the current folder, without opening that folder to everything.

An installed command doesn't look there, as `python` does. If the folder joined `sys.path`, any
library's optional import could run a file that came with a stranger's run.
"""

import importlib
import sys
import traceback
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from marl_core.contracts.errors import UsageError, brief


class _OwnModules:
    """Finds the modules that the user named, and whatever their code imports from beside them."""

    def __init__(self) -> None:
        self.asked: str | None = None
        self._folders: dict[str, str] = {}  # by the top-level modules that were found in them

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if path is not None:  # a submodule, which its package finds
            return None
        folder = str(Path.cwd()) if name == self.asked else self._folder_of_caller()
        if folder is None or (spec := PathFinder.find_spec(name, [folder])) is None:
            return None
        self._folders[name] = folder
        return spec

    def _folder_of_caller(self) -> str | None:
        for frame, _ in traceback.walk_stack(sys._getframe()):
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            if package in self._folders:
                return self._folders[package]
        return None


_FINDER = _OwnModules()


def import_own(module: str) -> ModuleType:
    """An installed module of that name or, failing that, the one in the current folder."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.append(_FINDER)
    _FINDER.asked = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.name == "<module>"]
        remedy = "Install it, or run from the folder that holds it."
        if module.endswith(".py"):
            remedy = "Name the module without its ending .py."
        elif own or isinstance(error, SyntaxError):
            remedy = f"See line {own[0].lineno} of {own[0].filename}." if own else "Mend that line."
        raise UsageError(
            f"The module '{module}' could not be imported ({brief(error)}). {remedy}"
        ) from error
    finally:
        _FINDER.asked = None
