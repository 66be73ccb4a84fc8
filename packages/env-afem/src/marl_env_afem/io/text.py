"""Tables of numbers as lines of text."""

from typing import TextIO

import numpy as np

from marl_core import Array

_CHUNK = 50_000  # rows that are formatted at once, several times as fast as np.savetxt does


def write_rows(file: TextIO, line: str, *columns: Array) -> None:
    """`line` has a % field for each column of the arrays, which are [rows] or [rows, columns]."""
    table = np.column_stack(columns)
    for first in range(0, len(table), _CHUNK):
        chunk = table[first : first + _CHUNK]
        file.write(f"{line}\n" * len(chunk) % tuple(chunk.ravel().tolist()))
