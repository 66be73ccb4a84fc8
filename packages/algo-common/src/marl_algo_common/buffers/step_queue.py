"""Steps of any size, first in and first out, stored as columns."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from marl_core import Array, Observation, State, Transition
from marl_core.toolkit import ranges

Columns = dict[str, Array]

# A step has one entry in the columns of "steps", and any number in each other group's.
_GROUPS = ("steps", "rows", "next_rows", "edges", "next_edges")
_TABLES = {"observation": "", "next_observation": "next_"}
_GROWTH = 1.5


class _GrowingRing:
    """Columns whose entries are numbered from the first ever added. It grows when it is full."""

    def __init__(self, first: int = 0) -> None:
        self.first = self.end = first
        self.columns: Columns = {}
        self.entry_bytes, self._size = 0, 1

    def append(self, columns: Mapping[str, Array]) -> None:
        count = len(next(iter(columns.values()), ()))
        if not self.columns or self.end - self.first + count > self._size:
            held = np.arange(self.first, self.end)
            size = math.ceil(_GROWTH * (len(held) + count)) or 1
            for name, like in columns.items():  # one at a time, so that little is held twice
                grown = np.zeros((size, *like.shape[1:]), like.dtype)
                grown[held % size] = self.columns.get(name, grown)[held % self._size]
                self.columns[name] = grown
            self._size = size
            self.entry_bytes = sum(column[0].nbytes for column in self.columns.values())
        places = self.places(np.arange(self.end, self.end + count))
        for name, values in columns.items():
            self.columns[name][places] = values
        self.end += count

    def places(self, numbers: Array) -> Array:
        return numbers % self._size

    def take(self, numbers: Array) -> Columns:
        places = self.places(numbers)
        return {name: column.take(places, axis=0) for name, column in self.columns.items()}

    def state(self) -> State:
        return {"first": self.first, "columns": self.take(np.arange(self.first, self.end))}


class StepQueue:
    """Steps count from the first ever added. A step's parents and edges count its own rows."""

    def __init__(self, first: int = 0) -> None:
        self._rings = {group: _GrowingRing(first * (group == "steps")) for group in _GROUPS}

    @property
    def held(self) -> range:
        return range(self._rings["steps"].first, self._rings["steps"].end)

    @property
    def nbytes(self) -> int:
        return sum((ring.end - ring.first) * ring.entry_bytes for ring in self._rings.values())

    def append(self, table: Transition) -> None:
        """Each copy is a step, and must have been running."""
        groups, owners = _split(table)
        counts = np.column_stack([np.bincount(o, minlength=len(table.terminated)) for o in owners])
        stops = counts.cumsum(axis=0) + [self._rings[group].end for group in _GROUPS[1:]]
        groups["steps"] |= {"starts": stops - counts, "stops": stops}
        for group, columns in groups.items():
            self._rings[group].append(columns)

    def drop_oldest(self) -> None:
        steps = self._rings["steps"]
        stops = steps.columns["stops"][steps.places(np.array(steps.first))].tolist()
        for group, stop in zip(_GROUPS, [steps.first + 1, *stops], strict=True):
            self._rings[group].first = stop

    def take(self, numbers: Array) -> dict[str, Any]:
        """The fields of a transition with these steps as its copies."""
        groups, owners = {"steps": self._rings["steps"].take(numbers)}, {}
        spans = zip(
            _GROUPS[1:], groups["steps"]["starts"].T, groups["steps"]["stops"].T, strict=True
        )
        for group, starts, stops in spans:
            entries, owners[group] = ranges(starts, stops)
            groups[group] = self._rings[group].take(entries)
        return _joined(groups, owners)

    def add_rewards(self, numbers: Array, agents: Array, rewards: Array) -> None:
        first_rows, rows = self._rings["steps"].take(numbers)["starts"][:, 0], self._rings["rows"]
        rows.columns["reward"][rows.places(first_rows + agents)] += rewards

    def state(self) -> State:
        return {group: ring.state() for group, ring in self._rings.items()}

    def restore(self, state: State) -> None:
        for group in _GROUPS:
            self._rings[group] = ring = _GrowingRing(state[group]["first"])
            ring.append(state[group]["columns"])


def _first_rows(copy: Array) -> Array:
    """[copies], from each row's copy."""
    counts = np.bincount(copy)
    return np.asarray(counts.cumsum() - counts)


def _split(table: Transition) -> tuple[dict[str, Columns], list[Array]]:
    """Each group's columns; and for each group but the first, its entries' steps."""
    groups: dict[str, Columns] = {group: {} for group in _GROUPS}
    owners: Columns = dict.fromkeys(_GROUPS[1:], np.zeros(0, int))
    groups["steps"] = {"terminated": table.terminated, "truncated": table.truncated}
    groups["rows"] = {"action": table.action, "reward": table.reward.astype(np.float32)}
    groups["rows"] |= {f"extra/{name}": data for name, data in table.extras.items()}
    parents_first = _first_rows(table.observation.copy)[table.next_observation.copy]
    groups["next_rows"] = {"parent": table.parent - parents_first}
    for field, prefix in _TABLES.items():
        seen: Observation = getattr(table, field)
        groups["steps"] |= {f"{prefix}shared/{name}": data for name, data in seen.shared.items()}
        groups[f"{prefix}rows"] |= {"features": seen.features, "active": seen.active}
        groups[f"{prefix}rows"] |= {f"image/{name}": data for name, data in seen.images.items()}
        groups[f"{prefix}rows"] |= {} if seen.mask is None else {"mask": seen.mask}
        owners[f"{prefix}rows"] = seen.copy
        if seen.edges is not None and seen.edge_features is not None:
            owners[f"{prefix}edges"] = owner = seen.copy[seen.edges[:, 0]]
            edges = seen.edges - _first_rows(seen.copy)[owner, None]
            groups[f"{prefix}edges"] = {"edges": edges, "features": seen.edge_features}
    return groups, list(owners.values())


def _joined(groups: Mapping[str, Columns], owners: Mapping[str, Array]) -> dict[str, Any]:
    def under(prefix: str, columns: Columns) -> Columns:
        return {k.removeprefix(prefix): v for k, v in columns.items() if k.startswith(prefix)}

    steps, rows = groups["steps"], groups["rows"]
    ended = steps["terminated"] | steps["truncated"]

    def table(prefix: str, running: Array) -> Observation:
        own, edges, copy = (
            groups[f"{prefix}rows"],
            groups[f"{prefix}edges"],
            owners[f"{prefix}rows"],
        )
        return Observation(
            features=own["features"],
            images=under("image/", own),
            copy=copy,
            active=own["active"],
            running=running,
            mask=own.get("mask"),
            shared=under(f"{prefix}shared/", steps),
            edges=edges["edges"] + _first_rows(copy)[owners[f"{prefix}edges"], None]
            if edges
            else None,
            edge_features=edges.get("features"),
        )

    return {
        "observation": table("", np.ones_like(ended)),
        "action": rows["action"],
        "reward": rows["reward"],
        "next_observation": table("next_", ~ended),
        "parent": groups["next_rows"]["parent"] + _first_rows(owners["rows"])[owners["next_rows"]],
        "terminated": steps["terminated"],
        "truncated": steps["truncated"],
        "extras": under("extra/", rows),
    }
