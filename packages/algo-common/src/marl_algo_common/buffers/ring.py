"""Named columns that keep their latest rows."""

from collections.abc import Mapping

import numpy as np

from marl_core import Array, State


class Ring:
    """A ring buffer of named columns, which overwrites its oldest rows once it is full.

    Columns take their shape and type from the first rows. Untouched memory costs nothing.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._columns: dict[str, Array] = {}
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, self._capacity)

    def append(self, rows: Mapping[str, Array]) -> None:
        """Each value is [count, ...]."""
        count = len(next(iter(rows.values())))
        first = self.added % self._capacity
        if first + count <= self._capacity:
            for name, values in rows.items():
                self._column(name, values)[first : first + count] = values
        else:
            slots = np.arange(first, first + count)[-self._capacity :] % self._capacity
            for name, values in rows.items():
                self._column(name, values)[slots] = values[-self._capacity :]
        self.added += count

    def held(self, numbers: Array) -> tuple[Array, Array]:
        """Of rows counted from the first ever added: which are still here, and their slots."""
        here = numbers >= self.added - len(self)
        return here, numbers[here] % self._capacity

    def take(self, slots: Array) -> dict[str, Array]:
        return {name: column.take(slots, axis=0) for name, column in self._columns.items()}

    def filled(self) -> dict[str, Array]:
        """Views of the rows held, in slot order."""
        return {name: column[: len(self)] for name, column in self._columns.items()}

    def state(self) -> State:
        return {"added": self.added, "columns": self.filled()}

    def restore(self, state: State) -> None:
        """Empties `state` as it goes, so that a large buffer is never held twice."""
        self.added, self._columns = state["added"], {}
        for name in list(state["columns"]):
            values = state["columns"].pop(name)
            self._column(name, values)[: len(values)] = values

    def _column(self, name: str, like: Array) -> Array:
        if name not in self._columns:
            self._columns[name] = np.zeros((self._capacity, *like.shape[1:]), like.dtype)
        return self._columns[name]
