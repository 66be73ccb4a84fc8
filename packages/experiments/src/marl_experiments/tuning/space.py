"""The table `[tune]`: the settings to search, and their ranges."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from marl_core import UsageError
from marl_experiments.keys import Flat, text

Space = dict[str, Any]
"""By dotted key, a list of values, or a table of `low`, `high`, and perhaps `log` or `step`."""

_RANGE_KEYS = {"low", "high", "log", "step"}
_FORM = "a list of values, or a range such as { low = 1e-4, high = 1e-2, log = true }"


def read_space(table: object, resolve: Callable[[Flat], Flat]) -> Space:
    """Try each value and each end of a range, through `resolve`, which gives a run's settings."""
    if not (isinstance(table, Mapping) and table):
        raise UsageError(
            f"There is nothing to tune. Add a [tune] table, and give each key {_FORM}."
        )
    space: Space = {}
    for key, entry in _entries(table):
        try:
            if key in space:
                raise UsageError("It is given twice.")
            space[key] = _checked(key, entry, resolve)
            distribution(space[key])
        except (UsageError, ValueError) as error:
            raise UsageError(f"In [tune], '{key}': {error} Nothing was started.") from error
    return space


def _entries(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads a dotted key without quotes as nested tables."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value and _RANGE_KEYS.isdisjoint(value):
            yield from _entries(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _checked(key: str, entry: Any, resolve: Callable[[Flat], Flat]) -> Any:
    if key == "seed" or key.startswith("eval."):
        raise UsageError("Tuning this would pick a lucky score, and not a better method.")
    if isinstance(entry, list) and entry:
        for value in entry:
            resolve({key: value})
        return entry
    if not (isinstance(entry, Mapping) and {"low", "high"} <= entry.keys() <= _RANGE_KEYS):
        raise UsageError(f"It must be {_FORM}, not {text(entry)}.")
    numbers = {name: value for name, value in entry.items() if name != "log"}
    if not all(type(value) in (int, float) and math.isfinite(value) for value in numbers.values()):
        raise UsageError("Its `low`, `high` and `step` must be finite numbers.")
    if not isinstance(entry.get("log", False), bool):
        raise UsageError("Its `log` must be true or false.")
    # The setting's own type decides, or a discount from 0 to 1 would have only two values.
    ends = [resolve({key: entry[end]}).get(key, entry[end]) for end in ("low", "high")]
    kind = int if all(type(x) is int for x in (*ends, *numbers.values())) else float
    return {**entry, **{name: kind(value) for name, value in numbers.items()}}


def distribution(entry: Any) -> BaseDistribution:
    """Optuna chooses among a list's places, since its values may be lists themselves."""
    if isinstance(entry, list):
        return CategoricalDistribution(range(len(entry)))
    return (IntDistribution if isinstance(entry["low"], int) else FloatDistribution)(**entry)


def settings_of(space: Space, parameters: Flat) -> Flat:
    """From what Optuna has drawn."""
    return {
        key: entry[parameters[key]] if isinstance(entry, list) else parameters[key]
        for key, entry in space.items()
    }
