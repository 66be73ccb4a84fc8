"""What subcommands share, core's and plugins' alike."""

import json
from contextvars import ContextVar
from typing import Annotated, TextIO

from cyclopts import Parameter

from marl_core.contracts.errors import UsageError

Json = Annotated[bool, Parameter(help="Print one JSON value and nothing else.", show_default=False)]
"""The type of a command's option `--json`."""
Overrides = Annotated[
    tuple[str, ...], Parameter(name="--set", metavar="KEY=VALUE", show_default=False)
]
"""The type of a command's option `--set`."""
Imports = Annotated[
    tuple[str, ...],
    Parameter(
        name="--import",
        metavar="MODULE",
        help="A module of your own that the stored run may import. Can be repeated.",
        show_default=False,
    ),
]
"""The type of a command's option `--import`."""
Count = Annotated[float, Parameter(metavar="N")]
"""The type of a command's option that is a whole number.

Pass it through `whole`: as an int, cyclopts would round 2.7.
"""


json_stream: ContextVar[TextIO | None] = ContextVar("json_stream", default=None)
"""Where `print_json` writes, while the command line holds back all other output."""


def whole(value: float, option: str) -> int:
    """Return an option's value as an int, and raise `UsageError` if it has a fraction."""
    if not float(value).is_integer():
        raise UsageError(f"--{option} must be a whole number, not {value}.")
    return int(value)


def print_json(value: object) -> None:
    """Print one JSON value on standard output, for a command's `--json`."""
    print(json.dumps(value, indent=2, default=str), file=json_stream.get())
