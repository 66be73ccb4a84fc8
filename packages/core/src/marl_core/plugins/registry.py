"""Finding plugins by entry point, and components by name."""

import inspect
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import redirect_stdout
from functools import cached_property, lru_cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import pluggy
from attrs import evolve

from marl_core.contracts.errors import PLUGIN_FAULTS, UsageError, brief, suggestion
from marl_core.plugins.component import CORE_KINDS, Component, Kind
from marl_core.plugins.hooks import PROJECT, Chart, Hooks
from marl_core.plugins.user_classes import (
    LOCAL,
    UserClasses,
    is_class_name,
    texts_in,
    with_class_names,
)
from marl_core.plugins.versions import core_version, unmet_core_range

log = logging.getLogger(__name__)

T = TypeVar("T")

_HOOKS = {name for name in vars(Hooks) if name.startswith("marl_")}


def _stamped(folder: str) -> tuple[Path, int]:
    """A folder of `sys.path` with its time, which changes if a package is installed or removed."""
    try:
        return Path(folder).absolute(), Path(folder).stat().st_mtime_ns
    except OSError:
        return Path(folder), 0


@lru_cache(maxsize=1)
def _entry_points(stamps: object) -> list[metadata.EntryPoint]:
    """The search reads a file of every package, so it is repeated only once `stamps` change."""
    return sorted(metadata.entry_points(group=PROJECT), key=lambda entry: entry.value)


class Registry:
    """The installed plugins. One that is broken is reported, and disables only itself."""

    def __init__(self, classes: Iterable[Any] = ()) -> None:
        """`classes` are the user's own, objects with hooks, and modules that may be imported."""
        if isinstance(classes, str | type):
            classes = [classes]
        self.components: list[Component] = []
        self._manager = pluggy.PluginManager(PROJECT)
        self._manager.add_hookspecs(Hooks)
        self._failed_hooks: set[tuple[str, str]] = set()
        self._left_out: list[str] = []
        self._own = UserClasses()
        for entry in _entry_points(tuple(map(_stamped, sys.path))):
            self._register(entry)
        for given in classes:
            if isinstance(given, str):
                self._own.trust(given)
            elif _HOOKS.intersection(dir(given)):
                self._register_hooks(given)
            else:
                self.name_of(given)

    def _register_hooks(self, given: object) -> None:
        """A class, an instance or a module that was passed from Python."""
        label = getattr(given, "__name__", type(given).__name__)
        if isinstance(given, type):
            self.name_of(given)  # it may be a component too
        try:
            plugin = _instantiated(given)
            for hook in _HOOKS.intersection(dir(plugin)):
                if self._manager.parse_hookimpl_opts(plugin, hook) is None:
                    raise TypeError(f"{hook} lacks the decorator @marl_core.hookimpl")
            self._add(plugin, f"{label} (at {id(plugin):#x})", "", "")
        except Exception as error:
            raise UsageError(f"The hooks of {label} can't be used. {_reason(error)}.") from error
        if hasattr(plugin, "marl_charts"):
            log.warning("Reports ask only installed plugins for charts, and so not %s.", label)

    def _add(self, plugin: object, label: str, package: str, version: str) -> None:
        self._manager.register(plugin, label)
        self._manager.check_pending()
        offered = _all_of(Component, getattr(plugin, "marl_components", tuple)())
        self.components += [evolve(one, package=package, version=version) for one in offered]

    def _register(self, entry: metadata.EntryPoint) -> None:
        assert entry.dist is not None
        about = entry.dist.metadata
        package, version = about["Name"], about["Version"]
        label = f"{entry.name} ({package})"
        try:
            if wanted := unmet_core_range(about.get_all("Requires-Dist") or ()):
                self._left_out.append(package)
                log.warning(
                    "The plugin %s was left out: it is written for marl-core%s, and this is %s. "
                    "Install a version of it that fits.",
                    label,
                    wanted,
                    core_version(),
                )
                return
            with redirect_stdout(sys.stderr):
                self._add(_instantiated(entry.load()), label, package, version)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # sys.exit, asyncio and pytest raise outside Exception
            self._manager.unregister(name=label)
            self._left_out.append(package)
            log.warning("The plugin %s is broken and was left out: %s", label, _reason(error))

    @property
    def trusted(self) -> list[type | str]:
        """The user's own classes and modules, as another registry takes them."""
        return self._own.trusted

    def name_of(self, component: object) -> str:
        """The name of a component that the user gives, who thereby trusts its module."""
        if isinstance(component, str):
            self.trust(component)
            return component
        if not callable(component):
            raise UsageError(
                f"A component is given by name or as a class, not as {component!r}. A run makes "
                "its own copies of an environment, so give its class or a function that makes one."
            )
        return self._own.add(component)

    def with_names(self, data: Any) -> Any:
        """A configuration with a name in place of each class."""
        return with_class_names(data, self._own.add)

    def trust(self, data: object) -> None:
        """Allow the imports that a configuration asks for, because it is the user's own."""
        for name in self._class_names(data):
            self._own.trust(name)

    def require_trusted(self, data: object) -> None:
        self._own.require_trusted(*self._class_names(data))

    def trusts(self, module: str) -> bool:
        return self._own.trusts(module)

    def modules_in(self, data: object) -> list[str]:
        """The modules that a configuration names."""
        names = (name for name in self._class_names(data) if not name.startswith(LOCAL))
        return list(dict.fromkeys(name.partition(":")[0] for name in names))

    def _class_names(self, data: object) -> list[str]:
        return [
            text
            for text in texts_in(data)
            if is_class_name(text) and not any(c.serves(text) for c in self.components)
        ]

    @cached_property
    def defined_kinds(self) -> dict[str, Kind]:
        defined = (*CORE_KINDS, *self.gather("marl_kinds", partial(_all_of, Kind), {}))
        return {kind.name: kind for kind in defined}

    def kinds(self, wanted: str | None = None) -> list[str]:
        """All the kinds, which must include the one wanted."""
        kinds = list(dict.fromkeys([*self.defined_kinds, *(c.kind for c in self.components)]))
        if wanted is not None and wanted not in kinds:
            raise UsageError(f"There is no kind '{wanted}'. {suggestion(wanted, kinds)}")
        return kinds

    def of_kind(self, kind: str) -> list[Component]:
        return [component for component in self.components if component.kind == kind]

    def matching(self, name: str, kinds: Iterable[str]) -> list[Component]:
        """The components that answer to a name: at least one, and one of a kind at most."""
        kinds = list(kinds)
        if name.startswith(LOCAL) or self._class_names(name):
            return [self._own_component(name, kinds)]
        candidates = [component for kind in kinds for component in self.of_kind(kind)]
        found = [component for component in candidates if component.serves(name)]
        if not found:
            raise self._unknown(name, kinds[0] if len(kinds) == 1 else "component", candidates)
        for kind in kinds:
            if len(rivals := [c.package for c in found if c.kind == kind]) > 1:
                raise UsageError(
                    f"The {kind} '{name}' is offered by both {' and '.join(rivals)}. "
                    "Uninstall one of them."
                )
        return found

    def find(self, kind: str, name: str) -> Component:
        return self.matching(name, [kind])[0]

    def _own_component(self, name: str, kinds: list[str]) -> Component:
        """Of the first of those kinds whose methods the class has."""
        cls = self._own.find(name)
        if "env" in kinds:
            cls = next(filter(None, self.call_each("marl_env_class", make=cls)), cls)
        if not isinstance(cls, type):
            remedy = " To make tasks with it, install an adapter for their library." * (
                "env" in kinds
            )
            raise UsageError(f"'{name}' is no class.{remedy}")
        if hasattr(cls, "inner_actions"):  # it is a `Wrapper`
            kinds = sorted(kinds, key=lambda kind: kind != "wrapper")
        for kind in kinds:
            methods = self.defined_kinds.get(kind, Kind(kind)).methods
            lacking = [method for method in methods if not hasattr(cls, method)]
            # An object may get some methods from another, in `__init__` or through `__getattr__`.
            plausible = len(lacking) < max(len(methods), 1) or hasattr(cls, "__getattr__")
            if (methods and not lacking) or (len(kinds) == 1 and plausible):
                return Component(kind, name, cls, (cls.__doc__ or "").strip().partition("\n")[0])
        if len(kinds) > 1:
            raise UsageError(f"'{name}' has the methods of no kind of component.")
        raise UsageError(f"'{name}' is no {kinds[0]}: it has no method `{lacking[0]}`.")

    def _unknown(self, name: str, kind: str, candidates: list[Component]) -> UsageError:
        if other := [component for component in self.components if component.serves(name)]:
            return UsageError(f"'{name}' is of the kind {other[0].kind}; this needs: {kind}.")
        known = [known for c in candidates for known in c.instances]
        hint = suggestion(name, known)
        if ":" not in name and kind == "env":
            hint += "".join(
                f" A task of {c.package} is written '{c.name}{name}'."
                for c in candidates
                if c.is_family
            )
            hint += f" A class of your own in {name}.py is written '{name}:ClassName'."
        if self._left_out:
            hint += f" It may belong to a plugin that was left out: {', '.join(self._left_out)}."
        return UsageError(f"No {kind} named '{name}' is installed. {hint}")

    def call_each(self, hook: str, **arguments: object) -> Iterator[Any]:
        """Each plugin's answer to a hook whose failure must not be passed over."""
        for implementation in getattr(self._manager.hook, hook).get_hookimpls():
            yield implementation.function(*(arguments[name] for name in implementation.argnames))

    def notify(self, hook: str, **arguments: object) -> dict[str, float]:
        """Call a hook in every plugin, and gather the numbers that they return."""
        return dict(self.gather(hook, _numbers, arguments))

    def gather(
        self, hook: str, items_of: Callable[[Any], Iterable[T]], arguments: Mapping[str, object]
    ) -> list[T]:
        """The items of every plugin's answer. One that fails is reported, and not called again."""
        items: list[T] = []
        for implementation in reversed(getattr(self._manager.hook, hook).get_hookimpls()):
            key = (implementation.plugin_name, hook)
            if key in self._failed_hooks:
                continue
            try:
                answer = implementation.function(*(arguments[n] for n in implementation.argnames))
                items += list(items_of(answer)) if answer else []
            except PLUGIN_FAULTS as error:
                self._failed_hooks.add(key)
                log.warning(
                    "The plugin %s failed in %s, which is now off: %s", *key, _reason(error)
                )
        return items


def _instantiated(plugin: object) -> object:
    """A class stands for an instance of itself, unless its hooks need none."""
    if isinstance(plugin, type):
        hooks = (inspect.getattr_static(plugin, name, None) for name in _HOOKS)
        return plugin() if any(map(inspect.isfunction, hooks)) else plugin
    return plugin


def _all_of(cls: type[T], answer: Iterable[Any]) -> list[T]:
    items = list(answer)
    if not all(isinstance(item, cls) for item in items):
        raise TypeError(f"it must give a list of {cls.__name__}, not {answer!r:.80}")
    return items


def _numbers(stats: Mapping[str, float]) -> list[tuple[str, float]]:
    return [(str(name), float(value)) for name, value in stats.items()]


def list_charts() -> list[Chart]:
    """What the installed plugins want in reports."""
    return Registry().gather("marl_charts", partial(_all_of, Chart), {})


def list_components(kind: str | None = None) -> list[dict[str, str]]:
    """The kind, name, package, version and summary of everything installed, or of one kind."""
    registry = Registry()
    components, kinds = registry.components, registry.kinds(kind)
    components.sort(key=lambda component: (kinds.index(component.kind), component.name))
    return [component.listing() for component in components if kind in (None, component.kind)]


def _reason(error: BaseException) -> str:
    """The validators of attrs put whole objects after their message."""
    return (
        f"{type(error).__name__}: {error.args[0]}"
        if isinstance(error, TypeError) and error.args
        else brief(error)
    )
