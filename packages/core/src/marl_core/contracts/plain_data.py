"""Plain data: its names, and merging. It imports no NumPy, so that commands start quickly."""

from collections.abc import Mapping
from typing import Any

State = dict[str, Any]
"""Arrays, numbers, text and None, nested in lists and dicts."""


Layer = dict[str, Any]
"""A configuration, or a part of one, as plain data."""


Stats = Mapping[str, float]
"""Numbers to log. Each name is averaged between two lines of `metrics.jsonl`."""


def copied(data: Any) -> Any:
    """Tables and lists are copied. A user's function must stay the same object."""
    if isinstance(data, Mapping):
        return {key: copied(value) for key, value in data.items()}
    return list(map(copied, data)) if isinstance(data, list) else data


def merged(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> Layer:
    """`upper` laid over `lower`. Tables merge; other values, lists included, are replaced."""
    result: Layer = copied(lower)
    for key, value in upper.items():
        both_tables = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both_tables else copied(value)
    return result
