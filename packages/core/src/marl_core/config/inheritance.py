"""The settings of its environment that a policy passes on to `eval` and to `--init-from`."""

from collections.abc import Mapping
from typing import Any

import attrs

from marl_core.config.merge import overridden
from marl_core.contracts.plain_data import Layer
from marl_core.plugins.registry import Registry
from marl_core.plugins.settings import default_of, settings_class


def stated_env(layer: Layer, settings: Mapping[str, Any]) -> Layer:
    """The environment's settings that the user gives, in a file or as dotted keys."""
    own = {key: value for key, value in settings.items() if key.partition(".")[0] == "env"}
    table = overridden({"env": layer.get("env", {})}, own)["env"]
    return {k: v for k, v in table.items() if k != "name"} if isinstance(table, dict) else {}


def inheritable(registry: Registry, name: str, stored: Layer, stated: Layer) -> Layer:
    """The stored settings, less those that the stated ones replace or supersede."""
    fields = _fields(registry, name)
    superseded = {
        other
        for key in stated.keys() & fields.keys()
        for other in fields[key].metadata.get("supersedes", ())
    }
    return _without({k: v for k, v in stored.items() if k not in superseded}, stated)


def unusual(registry: Registry, table: Layer) -> dict[str, Any]:
    """An environment's settings that differ from its defaults, by dotted key."""
    fields = _fields(registry, table["name"])
    changed = {k: v for k, v in table.items() if k in fields and v != default_of(fields[k])}
    return _dotted(changed, "env.")


def _fields(registry: Registry, name: str) -> dict[str, Any]:
    return attrs.fields_dict(settings_class(registry.find("env", name).load()))


def _without(table: Layer, stated: Layer) -> Layer:
    kept = {}
    for key, value in table.items():
        if key not in stated:
            kept[key] = value
        elif isinstance(value, dict) and isinstance(stated[key], dict):
            kept[key] = _without(value, stated[key])
    return kept


def _dotted(table: Layer, prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= (
            _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
