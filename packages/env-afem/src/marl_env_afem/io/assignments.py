"""Giving a problem file's values to a mesh's facets and elements, by the names of its groups."""

from typing import Any

import numpy as np
from attrs import asdict

from marl_core import Array, UsageError
from marl_core.toolkit import structure, suggestion
from marl_env_afem.io.content import classes, flags
from marl_env_afem.io.reading import MeshFile
from marl_env_afem.io.statements import Convection, Statement

REST = "*"
FREE = "free"
_CAN_SHARE = ({"neumann", "pressure"}, {"neumann", "convection"})  # their effects add up


class Boundaries:
    """Each table of conditions as an array over the facets, and in words."""

    def __init__(
        self, file: MeshFile, conditions: dict[str, dict[str, Any]], components: int
    ) -> None:
        """`components` is 1 for a scalar PDE. Only a solid's `dirichlet` may hold single points."""
        self._file, mesh = file, file.mesh
        self._outer = mesh.on_boundary[mesh.facet_faces]
        self.conditions, self._components = conditions, components
        self.held = np.full((len(mesh.points), components), np.nan)
        self._owners: list[tuple[str, str, Array]] = []
        names = {name for given in conditions.values() for name in given} - {REST}
        self.facets = {name: self._find(name) for name in sorted(names)}
        named = flags(len(mesh.facets), np.concatenate([np.zeros(0, int), *self.facets.values()]))
        self.facets[REST] = np.flatnonzero(self._outer & ~named)

    @property
    def has_rest(self) -> bool:
        """Whether some of the boundary is given nothing."""
        return bool(self.facets[REST].size) and not any(
            REST in given for given in self.conditions.values()
        )

    def _find(self, name: str) -> Array:
        """None of them, for a group of single points."""
        file, d = self._file, self._file.mesh.dimension
        numbered = {str(g.number): g.members for g in file.content.groups if g.dimension == d - 1}
        if (found := (numbered | file.boundaries).get(name)) is not None and (
            name in file.boundaries or name not in file.nodes
        ):
            return found
        if name in file.content.node_sets:
            covered = flags(len(file.mesh.points), file.nodes[name])[file.mesh.facets].all(axis=1)
            return np.flatnonzero(
                covered & self._outer if (covered & self._outer).any() else covered
            )
        if name in file.nodes:
            return np.zeros(0, int)
        known = ", ".join(sorted({*file.boundaries, *file.nodes})) or "none"
        but = ", only a region" * (name in file.regions)
        raise UsageError(
            f"The mesh has no boundary '{name}'{but}. It has: {known}. "
            f'"{REST}" stands for all the boundary that no other name covers.'
        )

    def values(self, table: str, *, points: bool = False) -> Array:
        """[facets, width]: NaN where `dirichlet` gives nothing, and zero for the other tables."""
        width = {"pressure": 1, "inlet": 1, "convection": 2}.get(table, self._components)
        array = np.full((len(self._outer), width), np.nan if table == "dirichlet" else 0.0)
        for name, given in self.conditions[table].items():
            key, facets = f"{table}.{name}", self.facets[name]
            value = _numbers(table, key, given, width)
            if name != REST and not facets.size:
                self._hold(name, value, points)
            if table in ("pressure", "inlet", "convection") and not self._outer[facets].all():
                raise UsageError(f"'{key}' lies inside the mesh, where it has no outward side.")
            for other_table, other, others in self._owners:
                if {table, other_table} not in _CAN_SHARE and np.isin(facets, others).any():
                    sides = "edges" if self._file.mesh.dimension == 2 else "faces"
                    raise UsageError(f"'{other}' and '{key}' share {sides}. Give each one value.")
            self._owners.append((table, key, facets))
            array[facets] = value
        return array

    def _hold(self, name: str, value: Array, allowed: bool) -> None:
        file, vertices = self._file, self._file.nodes[name]
        as_points = any(group.name == name and not group.dimension for group in file.content.groups)
        joined = (flags(len(self.held), vertices)[file.mesh.cells].sum(axis=1) > 1).any()
        if not allowed or (joined and not as_points):
            sides = "edges" if file.mesh.dimension == 2 else "faces"
            raise UsageError(
                f"'{name}' is single points or lines, and this needs {sides} of the boundary."
            )
        self.held[vertices] = np.where(np.isnan(value), self.held[vertices], value)


def _numbers(table: str, key: str, value: object, size: int) -> Array:
    if table == "convection":
        if not isinstance(value, dict):
            raise UsageError(
                f"'{key}' must be a table such as {{ coefficient = 25, ambient = 20 }}."
            )
        return np.array([*asdict(structure(Convection, value, key)).values()])
    items: list[Any] = value if isinstance(value, list) else [value]
    may_be_free = table == "dirichlet" and size > 1
    valid = [
        (may_be_free and x == FREE) or (type(x) in (int, float) and np.isfinite(x)) for x in items
    ]
    if len(items) != size or not all(valid):
        wanted = "a number" if size == 1 else f"{size} numbers, as [{', '.join('xyz'[:size])}]"
        wanted += f", each of which may be {FREE!r}" * may_be_free
        raise UsageError(f"'{key}' must be {wanted}, not {value!r}.")
    return np.array([np.nan if item == FREE else item for item in items], np.float64)


class Materials:
    """Each element's constants: its region's or, failing that, those at the top of the file."""

    def __init__(self, file: MeshFile, statement: Statement) -> None:
        d, self._file, self._top = file.mesh.dimension, file, statement
        known = {
            str(g.number): g.members for g in file.content.groups if g.dimension == d and g.number
        } | file.regions
        self.regions: dict[str, Any] = {}
        for name, values in getattr(statement, "regions", {}).items():
            if name not in known:
                raise UsageError(
                    f"The mesh has no region '{name}'. {suggestion(name, file.regions)}"
                )
            assert statement.Material is not None
            self.regions[name] = structure(statement.Material, values, f"regions.{name}")
        self._members = {name: flags(len(file.mesh), known[name]) for name in self.regions}
        self.tags = classes(len(file.mesh), list(self._members.values()))
        self._examples = np.unique(self.tags, return_index=True)[1]  # an element with each tag

    def is_given(self, key: str) -> bool:
        return any(
            getattr(one, key, None) is not None for one in (self._top, *self.regions.values())
        )

    def by_tag(self, *keys: str, default: Any, optional: bool = False) -> Array:
        """[tags, ...], for a constant that goes by any of the keys.

        Unless it is `optional`, the default holds only where no region has a value of its own.
        """

        def value_in(table: object) -> Any:
            return next((v for key in keys if (v := getattr(table, key, None)) is not None), None)

        stated = {
            name: v for name, table in self.regions.items() if (v := value_in(table)) is not None
        }
        fallback, values = value_in(self._top), []
        if fallback is None and (optional or not stated):
            fallback = default
        for element in self._examples.tolist():
            own = {name: value for name, value in stated.items() if self._members[name][element]}
            if any(value != next(iter(own.values())) for value in own.values()):
                raise UsageError(
                    f"The regions {' and '.join(own)} overlap, and differ in '{keys[0]}'."
                )
            values.append(next(iter(own.values()), fallback))
            if values[-1] is None:
                raise UsageError(
                    f"{self._whereabouts(element)} has no '{keys[0]}', though other regions do. "
                    "Give it one, or give one at the top of the file for all that have none."
                )
            if np.shape(values[-1]) != np.shape(default) and default is not None:
                raise UsageError(
                    f"'{keys[0]}' must be {np.size(default)} numbers, not {list(values[-1])}."
                )
        return np.array(values, np.float64)

    def _whereabouts(self, element: int) -> str:
        holding = [name for name, members in self._file.regions.items() if element in members]
        if not holding:
            return f"The part of the mesh at {self._file.mesh.centroids[element].round(6).tolist()}"
        return f"The region '{min(holding, key=lambda name: len(self._file.regions[name]))}'"
