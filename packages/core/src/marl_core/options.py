"""What subcommands share, core's and plugins' alike."""

import json
from typing import Annotated

from cyclopts import Parameter

from marl_core.errors import UsageError
from marl_core.terminal import stdout

Json = Annotated[bool, Parameter(help="Print one JSON value and nothing else.", show_default=False)]
Overrides = Annotated[
    tuple[str, ...], Parameter(name="--set", metavar="KEY=VALUE", show_default=False)
]
Count = Annotated[float, Parameter(metavar="N")]
"""Pass it through `whole`: as an int, cyclopts would round 2.7."""


def whole(value: float, option: str) -> int:
    if not float(value).is_integer():
        raise UsageError(f"--{option} must be a whole number, not {value}.")
    return int(value)


def print_json(value: object) -> None:
    stdout.out(json.dumps(value, indent=2, default=str))
