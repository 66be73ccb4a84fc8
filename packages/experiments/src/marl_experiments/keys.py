"""Configurations as flat tables of dotted keys."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

Flat = dict[str, Any]


def flatten(table: Mapping[str, Any], prefix: str = "") -> Flat:
    """A list of components becomes its names, under "KEY.name", and then each one's settings."""
    flat: Flat = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        elif not prefix and key in ("shapers", "wrappers"):
            names = flat[f"{key}.name"] = [entry["name"] for entry in value]
            for place, entry in enumerate(value):
                repeat = "'" * names[:place].count(entry["name"])
                settings = {k: v for k, v in entry.items() if k != "name"}
                flat |= flatten(settings, f"{key}.{entry['name']}{repeat}.")
        else:
            flat[prefix + key] = value
    return flat


def identity(value: object) -> str:
    """Equal for equal settings, and hashable."""
    return json.dumps(value, sort_keys=True, default=str)


def differing(tables: Iterable[Flat]) -> list[str]:
    """The keys whose values aren't the same in all."""
    tables = list(tables)
    keys = dict.fromkeys(key for table in tables for key in table)
    return [key for key in keys if any(not _same(t.get(key), tables[0].get(key)) for t in tables)]


def _same(a: object, b: object) -> bool:
    """As by `identity`: a simulator may treat 1 and 1.0 differently."""
    return a == b and repr(a) == repr(b)


def text(value: object) -> str:
    """A value as a person would write it, on one line."""
    if value is None:
        return "unset"
    plain = isinstance(value, str) and value.isprintable()
    return str(value) if plain else json.dumps(value, default=str, separators=(",", ":"))


def described_changes(old: Flat, new: Flat) -> str:
    """The first few, in words. It is empty if there are none."""
    keys = differing([old, new])[:3]
    return "; ".join(f"{k} was {text(old.get(k))}, and is {text(new.get(k))}" for k in keys)
