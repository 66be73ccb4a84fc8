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
from marl_core.plugins.fingerprints import variant_of
from marl_core.plugins.local_imports import import_own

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


def with_class_names(data: Any, name_of: Callable[[Any], str]) -> Any:
    """A configuration in which each class or function has given way to its name."""
    if isinstance(data, Mapping):
        return {
            key: value if "kwargs" in str(key).split(".") else with_class_names(value, name_of)
            for key, value in data.items()
        }
    if isinstance(data, list):
        return [with_class_names(item, name_of) for item in data]
    return name_of(data) if callable(data) else data


class UserClasses:
    """The user's own classes and modules, which a stored run is allowed to use."""

    def __init__(self) -> None:
        self._classes: dict[str, Any] = {}
        self._modules: dict[str, None] = {}  # that may be imported, in order

    @property
    def trusted(self) -> list[type | str]:
        return [*dict.fromkeys(self._classes.values()), *self._modules]

    def add(self, given: Callable[..., Any]) -> str:
        """The local name of a class or a function. It also answers to `module:name`."""
        named = getattr(given, "func", given)  # what a `functools.partial` calls
        own = re.sub(r"\W", "", getattr(named, "__name__", type(named).__name__)) + variant_of(
            given
        )
        if self._classes.setdefault(LOCAL + own, given) != given and not variant_of(given):
            raise UsageError(
                f"Two different components are called '{own}'. Give each its own name."
            )
        self._classes[f"{getattr(named, '__module__', '')}:{own}"] = given
        return LOCAL + own

    def trust(self, name: str) -> None:
        """`name` is a module's, or `module:Class`."""
        if not name.startswith(LOCAL):
            self._modules[name.partition(":")[0]] = None

    def trusts(self, module: str) -> bool:
        return module in self._modules

    def require_trusted(self, *names: str) -> None:
        foreign = (name for name in names if not (name.startswith(LOCAL) or name in self._classes))
        modules = dict.fromkeys(name.partition(":")[0] for name in foreign)
        if missing := [module for module in modules if not self.trusts(module)]:
            raise UsageError(
                "The stored run imports your own modules, which runs their code. If you trust it, "
                f"add --import {' --import '.join(missing)} or, in Python, components={missing}."
            )

    def find(self, name: str) -> Any:
        if name in self._classes:
            return self._classes[name]
        module, _, attribute = name.partition(":")
        if name.startswith(LOCAL):
            for trusted in map(import_own, self._modules):
                if callable(found := getattr(trusted, attribute, None)):
                    return found
            if re.search(r"_[0-9a-f]{8}$", name):
                raise UsageError(
                    f"The component '{name}' was a partial, a lambda or a closure. Call this from "
                    "Python with the same one, with the same values, in `components`."
                )
            raise UsageError(
                f"The component '{name}' was passed from Python and is not installed. Call this "
                f"from Python too, with components=[{attribute}], or add --import with its module."
            )
        self.require_trusted(name)
        imported = import_own(module)
        found = None
        with suppress(AttributeError):
            found = operator.attrgetter(attribute)(imported)
        if not callable(found):
            own = [
                k
                for k, v in vars(imported).items()
                if callable(v) and getattr(v, "__module__", None) == module
            ]
            raise UsageError(
                f"The module '{module}' ({getattr(imported, '__file__', 'built in')}) has "
                f"nothing called '{attribute}'. {suggestion(attribute, own)}"
            )
        return found
