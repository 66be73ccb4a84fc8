"""Configuration as plain data: files, `KEY=VALUE` overrides, and how they stack."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from marl_core.contracts.errors import UsageError
from marl_core.contracts.plain_data import Layer, copied, merged

SINGLE_COMPONENTS = ("env", "learner", "buffer")


def parse_value(text: str) -> Any:
    """A value as TOML writes it. Anything else is text, so names need no quotes."""
    try:
        (value,) = tomllib.loads(f"value = {text}").values()
    except ValueError:
        # Python's spellings would otherwise reach a simulator as text.
        if re.fullmatch(r"-?(\.\d+|\d+\.)", text):
            return float(text)
        return {"True": True, "False": False}.get(text, text)
    return value


def parse_overrides(assignments: Iterable[str]) -> Layer:
    """Parse assignments such as "learner.batch_size=128" into a dict of dotted keys."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise UsageError(
                f"--set takes KEY=VALUE, such as learner.batch_size=128, not '{assignment}'."
            )
        overrides[key.strip()] = parse_value(text.strip())
    return overrides


def overridden(layer: Layer, overrides: Mapping[str, Any]) -> Layer:
    """A layer with dotted keys set. In a list of components, a name picks the entry."""
    result: Layer = copied(layer)
    for dotted, value in overrides.items():
        *parents, last = dotted.split(".")
        node: Any = result
        for part in parents:
            if isinstance(node, list):
                node = next(
                    (e for e in node if isinstance(e, dict) and e.get("name") == part), None
                )
            elif isinstance(node, dict):
                if isinstance(node.get(part), str) and "kwargs" not in parents:
                    node[part] = {"name": node[part]}  # a component that was given by name alone
                node = node.setdefault(part, [] if part in ("shapers", "wrappers") else {})
        if not isinstance(node, dict):
            raise UsageError(
                f"'{dotted}' can't be set: '{'.'.join(parents)}' is not a table of this run. "
                "A shaper or wrapper in use is reached by name, as in shapers.NAME.SETTING."
            )
        if dotted in SINGLE_COMPONENTS and not isinstance(node.get(last), dict):
            node[last] = {}
        if isinstance(value, str) and isinstance(node.get(last), dict) and "kwargs" not in parents:
            node, last = node[last], "name"  # text for a component's table is its name
        node.update(merged(node, {last: value}))
    return result
