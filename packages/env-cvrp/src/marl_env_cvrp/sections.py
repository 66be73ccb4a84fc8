"""Splitting a `.vrp` file into headers and sections. What isn't known to be harmless is refused."""

import re
from pathlib import Path

from attrs import Factory, define, evolve

from marl_core import UsageError
from marl_env_cvrp.instances import MAX_CUSTOMERS
from marl_env_cvrp.text import Line, lines_of, quoted

_HEADERS = {
    "NAME",
    "TYPE",
    "DIMENSION",
    "CAPACITY",
    "DISTANCE",
    "SERVICE_TIME",
    "VEHICLES",
    "EDGE_WEIGHT_TYPE",
    "EDGE_WEIGHT_FORMAT",
    "NODE_COORD_TYPE",
    "DISPLAY_DATA_TYPE",
}
_SECTIONS = {
    "NODE_COORD_SECTION",
    "DISPLAY_DATA_SECTION",
    "EDGE_WEIGHT_SECTION",
    "DEMAND_SECTION",
    "SERVICE_TIME_SECTION",
    "DEPOT_SECTION",
}
_KEYED = re.compile(r"([A-Za-z]\w*)\s*[:=]?\s*(.*)", re.DOTALL)
_TOO_MANY = f"the limit is {MAX_CUSTOMERS:,} customers."


@define
class Parts:
    path: Path
    headers: dict[str, Line] = Factory(dict)  # each line's text is the value alone
    sections: dict[str, list[Line]] = Factory(dict)

    def word(self, key: str, default: str = "") -> str:
        line = self.headers.get(key)
        return line.text.partition("#")[0].strip().strip('"').upper() if line else default

    def number(self, key: str, least: float = 0) -> float | None:
        if (line := self.headers.get(key)) is None:
            return None
        values = line.numbers()
        if len(values) != 1 or values[0] < least:
            raise line.error(f"{key} should be one number, {least:g} or more.")
        return values[0]

    def count(self, key: str, least: int) -> int | None:
        value = self.number(key, least)
        return None if value is None else self.headers[key].whole(value)

    def missing(self, key: str) -> UsageError:
        return UsageError(f"{self.path} has no {key}, which a CVRPLIB instance needs.")


def split(path: Path) -> Parts:
    """Reading goes on past EOF, so that nothing written there is lost."""
    parts, section = Parts(path), None
    for line in lines_of(path):
        keyed = _KEYED.fullmatch(line.text)
        if keyed and keyed[1].upper() == "COMMENT":
            continue
        if keyed:
            section = _take_key(parts, keyed[1].upper(), evolve(line, text=keyed[2]))
        elif section is None:
            raise line.error(f"{quoted(line.text)} is in no section.")
        else:
            parts.sections[section].append(line)
            if (
                section != "EDGE_WEIGHT_SECTION"
                and len(parts.sections[section]) > MAX_CUSTOMERS + 1
            ):
                raise line.error(f"{section} has too many rows: {_TOO_MANY}")
    return parts


def _take_key(parts: Parts, key: str, value: Line) -> str | None:
    """Gives the section that the key opens, if any."""
    if key == "EOF":
        return None
    if key in parts.headers or key in parts.sections:
        raise value.error(f"{key} is given a second time.")
    if key in _SECTIONS:
        parts.sections[key] = [value] if value.text.partition("#")[0] else []
        return key
    if key.startswith("TIME_WINDOW"):
        raise value.error(f"{key} gives time windows, which are not enforced here.")
    if key not in _HEADERS:
        raise value.error(
            f"{quoted(key)} is unknown, and may be a constraint that would not be enforced. "
            "If it is only a note, begin the line with 'COMMENT :'."
        )
    parts.headers[key] = value
    if key == "DIMENSION" and (parts.count(key, 2) or 0) > MAX_CUSTOMERS + 1:
        raise value.error(f"DIMENSION is {value.text}, and {_TOO_MANY}")
    return None
