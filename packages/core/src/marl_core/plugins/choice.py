"""A component as a user chose it, also as the setting of another."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import attrs
from attrs import evolve, field, frozen

from marl_core.contracts.errors import UsageError
from marl_core.contracts.plain_data import Layer
from marl_core.contracts.records import EnvSpec
from marl_core.plugins.component import Component
from marl_core.plugins.registry import Registry
from marl_core.plugins.settings import NoSettings, settings_class, structure, unstructure

log = logging.getLogger(__name__)

T = TypeVar("T")

AUTO = "auto"
"""The name of a choice that waits for the environment's spec."""


@frozen
class Choice:
    """A component, as the user named it, with its settings."""

    name: str
    settings: Any
    component: Component = field(repr=False, eq=False)
    pick: Callable[[EnvSpec], "Choice"] | None = field(default=None, repr=False, eq=False)

    @classmethod
    def resolve(cls, registry: Registry, kind: str, table: object, section: str = "") -> "Choice":
        """From a table that holds a `name` and any settings."""
        section = section or kind
        if not isinstance(table, Mapping) or not isinstance(table.get("name"), str | type):
            raise UsageError(
                f"No {kind} is named. Give --{kind} NAME, or a [{section}] table with "
                f'name = "NAME". `marl-core list {kind}` shows the names.'
            )
        values = dict(table)
        name = values.pop("name")
        name = name if isinstance(name, str) else registry.name_of(name)
        component = registry.find(kind, name)
        registry.require_trusted(values)  # a component may import what its settings name
        settings: Any = structure(settings_class(component.load()), values, section, registry)
        return cls(name, settings, component)

    @property
    def label(self) -> str:
        return f"the {self.component.kind} '{self.name}'"

    @property
    def cls(self) -> Any:
        return self.component.load()

    def build(self, *arguments: object) -> Any:
        if self.component.is_family:
            arguments = (*arguments, self.name.removeprefix(self.component.name))
        return self.cls(self.settings, *arguments)

    def to_table(self) -> Layer:
        return {"name": self.name, **unstructure(self.settings)}

    @property
    def parts(self) -> dict[str, "Choice"]:
        """The components that its settings name, by setting."""
        values = {} if self.pick else attrs.asdict(self.settings, recurse=False)
        return {key: value for key, value in values.items() if isinstance(value, Choice)}

    def with_parts(self) -> list["Choice"]:
        """Itself, its parts, and theirs."""
        return [self, *(inner for part in self.parts.values() for inner in part.with_parts())]

    def for_spec(self, spec: EnvSpec) -> "Choice":
        """The same, with every choice made that waited for the environment."""
        if self.pick:
            return self.pick(spec)
        parts = {key: part.for_spec(spec) for key, part in self.parts.items()}
        return evolve(self, settings=evolve(self.settings, **parts)) if parts else self

    def for_device(self, device: str) -> "Choice":
        """The same, with a value for each "auto" setting that waited for the device."""
        values = {
            one.name: one.metadata["auto"](device)
            for one in attrs.fields(type(self.settings))
            if one.metadata.get("auto") and getattr(self.settings, one.name) == AUTO
        }
        return evolve(self, settings=evolve(self.settings, **values)) if values else self


def chosen(
    kind: str, default: str | Callable[[EnvSpec], str] | None, doc: str, *, known_as: str = ""
) -> Any:
    """A setting that names a component of any kind, in a table with that one's own settings.

    `default` is a name, a function that picks one for an environment, or None for no component.
    """

    def resolve(given: object, section: str, registry: Registry | None = None) -> Choice | None:
        registry = registry or Registry()
        registry.trust(default)
        table = dict(given) if isinstance(given, Mapping) else {"name": given}
        name = table.pop("name", AUTO if callable(default) else default)
        if default is None and not table and name in (None, "none"):
            return None
        if not isinstance(name, str | type):
            raise UsageError(
                f"'{section}' must name a component. `marl-core list {kind}` shows the names."
            )
        if name == AUTO and callable(default):
            return Choice(
                AUTO,
                table,
                Component(kind, AUTO, NoSettings, ""),
                lambda spec: Choice.resolve(
                    registry, kind, table | {"name": default(spec)}, section
                ),
            )
        return Choice.resolve(registry, kind, table | {"name": name}, section)

    metadata = {
        "doc": doc,
        "resolve": resolve,
        "default": default,
        "kind": kind,
        "known_as": known_as.split(),
    }
    if default is None:
        return field(default=None, metadata=metadata)
    return field(factory=lambda: resolve({}, kind), metadata=metadata)


def resolve_list(registry: Registry, kind: str, tables: object) -> tuple[Choice, ...]:
    if not isinstance(tables, list):
        raise UsageError(f"'{kind}s' must be a list: write each as a [[{kind}s]] table.")
    return tuple(Choice.resolve(registry, kind, table, f"{kind}s") for table in tables)


def renamed(registry: Registry, kind: str, table: object, name: str) -> Layer:
    """A component's table under another name, with the settings that both have.

    Where the two choose different components by default, that is what tells them apart.
    """
    if not isinstance(table, Mapping) or table.get("name", name) == name:
        return {**(table if isinstance(table, Mapping) else {}), "name": name}
    new = attrs.fields_dict(settings_class(registry.find(kind, name).load()))
    old = new
    with suppress(UsageError):  # it need not be installed
        old = attrs.fields_dict(settings_class(registry.find(kind, str(table["name"])).load()))
    accepted = {
        key
        for key, declared in new.items()
        if declared.metadata.get("default") == old.get(key, declared).metadata.get("default")
    }
    if dropped := [key for key in table if key != "name" and key not in accepted]:
        log.warning("The %s '%s' has no use for %s.", kind, name, ", ".join(dropped))
    return {"name": name, **{key: value for key, value in table.items() if key in accepted}}


def structure_own(cls: type[T], values: object, section: str, components: Iterable[Any] = ()) -> T:
    """Build a settings class from a table that the user wrote, which may name their own classes."""
    registry = Registry(components)
    registry.trust(values)
    return structure(cls, registry.with_names(values), section, registry)
