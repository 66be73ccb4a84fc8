"""Components that are in no package: classes passed from Python, and names like `module:Class`.

Importing a module runs its code, so a name is imported only if the user has given it. A name
that is merely stored in a run folder never is.
"""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from marl_core.contracts.errors import UsageError, suggestion
from marl_core.plugins.own_modules import import_own

LOCAL = "local:"
"""Starts the name of a class that was passed from Python."""

_MODULE_AND_CLASS = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def is_class_name(name: str) -> bool:
    """Whether it has the form `module:Class`, or `local:Class`."""
    return bool(_MODULE_AND_CLASS.fullmatch(name))


def texts_in(data: object) -> Iterator[str]:
    """Every text in a configuration that could name a component."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, Mapping):
        yield from texts_in([v for k, v in data.items() if "kwargs" not in str(k).split(".")])
    elif isinstance(data, list | tuple):
        for item in data:
            yield from texts_in(item)


def with_class_names(data: Any, name_of: Callable[[type], str]) -> Any:
    """A configuration in which each class has given way to its name."""
    if isinstance(data, Mapping):
        return {
            key: value if "kwargs" in str(key).split(".") else with_class_names(value, name_of)
            for key, value in data.items()
        }
    if isinstance(data, list):
        return [with_class_names(item, name_of) for item in data]
    return name_of(data) if isinstance(data, type) else data


class OwnClasses:
    def __init__(self) -> None:
        self._classes: dict[str, type] = {}
        self._modules: dict[str, None] = {}  # that may be imported, in order

    @property
    def trusted(self) -> list[type | str]:
        return [*dict.fromkeys(self._classes.values()), *self._modules]

    def add(self, cls: type) -> str:
        """Its local name. It also answers to its module's and its own."""
        name = LOCAL + cls.__name__
        if (
            self._classes.get(name, cls) is not cls
            and self._classes[name].__module__ != cls.__module__
        ):
            raise UsageError(
                f"Two different classes are called {cls.__name__}. Rename one of them."
            )
        self._classes |= {name: cls, f"{cls.__module__}:{cls.__qualname__}": cls}
        return name

    def trust(self, name: str) -> None:
        """`name` is a module's, or `module:Class`."""
        if not name.startswith(LOCAL):
            self._modules[name.partition(":")[0]] = None

    def require_trusted(self, name: str) -> None:
        module = name.partition(":")[0]
        if not (name.startswith(LOCAL) or name in self._classes or module in self._modules):
            raise UsageError(
                f"The stored component '{name}' imports a module, which runs its code. If you "
                f"trust it, add --import {module} or, in Python, components=['{module}']."
            )

    def find(self, name: str) -> type:
        if name in self._classes:
            return self._classes[name]
        module, _, attribute = name.partition(":")
        if name.startswith(LOCAL):
            for trusted in map(import_own, self._modules):
                if isinstance(found := getattr(trusted, attribute, None), type):
                    return found
            raise UsageError(
                f"The component '{name}' was passed from Python and is not installed. Call this "
                f"from Python too, with components=[{attribute}], or add --import with its module."
            )
        self.require_trusted(name)
        imported = import_own(module)
        found = None
        with suppress(AttributeError):
            found = operator.attrgetter(attribute)(imported)
        if not isinstance(found, type):
            own = [
                k
                for k, v in vars(imported).items()
                if isinstance(v, type) and v.__module__ == module
            ]
            raise UsageError(
                f"The module '{module}' ({getattr(imported, '__file__', 'built in')}) has no class "
                f"'{attribute}'. {suggestion(attribute, own)}"
            )
        return found
