"""A user's problem: a PDE, a load, and boundary values by name. All of it is data."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, gt, le, lt
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from marl_core import Array, UsageError, read_toml, structure
from marl_env_afem.fem import Problem
from marl_env_afem.loads import MAX_DIVISIONS, Load
from marl_env_afem.mesh import Mesh
from marl_env_afem.mesh_reading import MeshFile
from marl_env_afem.pdes import Elasticity, Heat, Poisson

WHOLE_BOUNDARY = "*"


@frozen(kw_only=True)
class Source:
    """A Gaussian bump that adds `total` to the load's integral over the plane."""

    centre: tuple[float, float]
    width: float = field(validator=gt(0))
    total: float = 1.0


@frozen(kw_only=True)
class _Conditions:
    pde: Literal["poisson", "laplace", "heat", "elasticity"] = "poisson"
    dirichlet: dict[str, Any] = field(factory=dict)
    neumann: dict[str, Any] = field(factory=dict)


@frozen(kw_only=True)
class _PoissonFile(_Conditions):
    load: float | None = None  # 1, unless there are sources
    sources: tuple[Source, ...] = ()

    def forcing(self) -> Load:
        return Load(
            constant=float(not self.sources) if self.load is None else self.load,
            heights=np.array([s.total / (2 * np.pi * s.width**2) for s in self.sources]),
            centres=np.array([s.centre for s in self.sources]).reshape(-1, 2),
            precisions=np.array([np.eye(2) / s.width**2 for s in self.sources]).reshape(-1, 2, 2),
        )


@frozen(kw_only=True)
class _HeatFile(_PoissonFile):
    diffusivity: float = field(validator=gt(0))
    duration: float = field(validator=gt(0))
    time_steps: int = field(default=20, validator=[ge(1), le(10_000)])


@frozen(kw_only=True)
class _ElasticityFile(_Conditions):
    load: tuple[float, float] = (0.0, 0.0)
    young: float = field(default=1.0, validator=gt(0))
    poisson_ratio: float = field(default=0.3, validator=[gt(-1), lt(0.5)])


_FORMS: dict[str, type[_Conditions]] = {
    "poisson": _PoissonFile,
    "heat": _HeatFile,
    "elasticity": _ElasticityFile,
}


def read_problem(path: Path | None, file: MeshFile) -> Problem:
    """Without a file: −Δu = 1, with u = 0 on the whole boundary."""
    values = read_toml(path) if path else {}
    stated = structure(_FORMS.get(str(values.get("pde", "poisson")), _Conditions), values, "")
    mesh, size = file.mesh, 2 if stated.pde == "elasticity" else 1
    fixed = (
        stated.dirichlet if stated.dirichlet or stated.neumann else {WHOLE_BOUNDARY: [0.0] * size}
    )
    named = [_lines(file, name) for name in {*fixed, *stated.neumann} - {WHOLE_BOUNDARY}]
    rest = np.setdiff1d(
        np.flatnonzero(mesh.on_boundary[mesh.find_edges(mesh.lines)]),
        np.concatenate([[-1], *named]),
    )
    owner = np.full(len(mesh.lines), "", object)
    dirichlet, neumann = np.full((len(mesh.lines), size), np.nan), np.zeros((len(mesh.lines), size))
    for table, given, array in (
        ("dirichlet", fixed, dirichlet),
        ("neumann", stated.neumann, neumann),
    ):
        for name, value in given.items():
            lines = rest if name == WHOLE_BOUNDARY else _lines(file, name)
            if clash := next(filter(None, owner[lines]), None):
                raise UsageError(
                    f"'{clash}' and '{table}.{name}' share edges. Give each one value."
                )
            owner[lines], array[lines] = f"{table}.{name}", _numbers(value, size, f"{table}.{name}")

    narrowest = np.sqrt(mesh.side_squares.max()) / MAX_DIVISIONS
    if any(source.width < narrowest for source in getattr(stated, "sources", ())):
        raise UsageError(
            f"A source narrower than {narrowest:.2g} would be missed on this mesh. Widen it."
        )
    if isinstance(stated, _HeatFile):
        if neumann.any():
            raise UsageError(
                "For 'heat', a boundary is given a value or is insulated: fluxes are 0."
            )
        loads, step = (stated.forcing(),) * stated.time_steps, stated.duration / stated.time_steps
        return Heat(
            mesh=mesh,
            loads=loads,
            dirichlet=dirichlet[:, 0],
            diffusivity=stated.diffusivity,
            time_step=step,
        )
    _require_anchored(mesh, ~np.isnan(dirichlet[:, 0]))
    if isinstance(stated, _ElasticityFile):
        return Elasticity(
            mesh=mesh,
            dirichlet=dirichlet,
            neumann=neumann,
            body_force=stated.load,
            young=stated.young,
            poisson_ratio=stated.poisson_ratio,
        )
    load = stated.forcing() if isinstance(stated, _PoissonFile) else Load()
    return Poisson(mesh=mesh, load=load, dirichlet=dirichlet[:, 0], neumann=neumann[:, 0])


def _lines(file: MeshFile, name: str) -> Array:
    if name not in file.boundaries and name in file.nodes:
        if (lines := np.flatnonzero(np.isin(file.mesh.lines, file.nodes[name]).all(axis=1))).size:
            return lines
        raise UsageError(f"'{name}' is single points, and a boundary needs edges.")
    if name not in file.boundaries:
        known = ", ".join(sorted({*file.boundaries, *file.nodes})) or "none"
        raise UsageError(
            f"The mesh has no boundary '{name}'. It has: {known}. "
            f'"{WHOLE_BOUNDARY}" stands for all the boundary that no other name covers.'
        )
    return file.boundaries[name]


def _numbers(value: object, size: int, key: str) -> Array:
    items: list[Any] = value if isinstance(value, list) else [value]
    if len(items) != size or any(
        type(item) not in (int, float) or not np.isfinite(item) for item in items
    ):
        wanted = "a number" if size == 1 else "two numbers, as [x, y]"
        raise UsageError(f"'{key}' must be {wanted}, not {value!r}.")
    return np.array(items, np.float64)


def _require_anchored(mesh: Mesh, fixed: Array) -> None:
    """Every piece needs an edge with given values, or its solution is not unique."""
    first, second = mesh.edge_elements.T
    _, piece = connected_components(
        coo_array((np.ones(len(first)), (first, second)), (len(mesh),) * 2), directed=False
    )
    loose = ~np.isin(piece, piece[first[mesh.find_edges(mesh.lines[fixed])]])
    if loose.any():
        raise UsageError(
            f"The problem is singular: the piece at {mesh.centroids[loose][0].tolist()} "
            "has no Dirichlet boundary. Give one of its boundaries a value under [dirichlet]."
        )
