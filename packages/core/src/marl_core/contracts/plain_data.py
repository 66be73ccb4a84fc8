"""Names for plain data. It imports no NumPy, so that commands start quickly."""

from collections.abc import Mapping
from typing import Any

State = dict[str, Any]
"""Arrays, numbers, text and None, nested in lists and dicts."""


Layer = dict[str, Any]
"""A configuration, or a part of one, as plain data."""


Stats = Mapping[str, float]
"""Numbers to log. Each name is averaged between two lines of `metrics.jsonl`."""
