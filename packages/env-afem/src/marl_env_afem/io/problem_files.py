"""From a problem file and a mesh to a problem that has one solution, and to its description."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from attrs import asdict, evolve, frozen

from marl_core import Array, UsageError
from marl_env_afem.io.assignments import REST, Boundaries, Materials
from marl_env_afem.io.reading import MeshFile
from marl_env_afem.io.statements import (
    ElasticityStatement,
    HeatStatement,
    LaplaceStatement,
    Source,
    Statement,
    StokesStatement,
)
from marl_env_afem.mesh.checks import components
from marl_env_afem.mesh.simplices import Mesh
from marl_env_afem.pde import uniqueness
from marl_env_afem.pde.diffusion import Heat, Poisson
from marl_env_afem.pde.elasticity import LOCKING_RATIO, Elasticity
from marl_env_afem.pde.loads import MAX_DIVISIONS, Load
from marl_env_afem.pde.problem import Problem
from marl_env_afem.pde.stokes import Stokes

_WORDS = {  # for each table's values, and for a boundary that is given nothing
    "elasticity": {"dirichlet": "displacement", "neumann": "traction", "": "free of traction"},
    "stokes": {
        "dirichlet": "velocity",
        "neumann": "traction",
        "inlet": "parabolic inflow, at most",
        "": "open",
    },
    "": {"dirichlet": "u =", "neumann": "inward flux", "": "insulated"},
}


@frozen(eq=False)
class Posed:
    problem: Problem
    description: list[str]  # the equation, then a line for each region and boundary
    boundaries: frozenset[str] = frozenset()  # the names that have a condition
    caution: str | None = None


def pose(statement: Statement, file: MeshFile) -> Posed:
    vector = isinstance(statement, ElasticityStatement | StokesStatement)
    width, conditions = file.mesh.dimension if vector else 1, statement.conditions
    if not any(conditions.values()):
        conditions["dirichlet"] = {REST: [0] * width if vector else 0}
    boundaries, materials = Boundaries(file, conditions, width), Materials(file, statement)
    mesh = evolve(file.mesh, facet_tags=np.arange(len(file.mesh.facets)), cell_tags=materials.tags)
    problem: Problem
    if isinstance(statement, ElasticityStatement):
        problem, equation, constants = _elasticity(statement, mesh, boundaries, materials)
    elif isinstance(statement, StokesStatement):
        problem, equation, constants = _stokes(statement, mesh, boundaries)
    else:
        assert isinstance(statement, LaplaceStatement)
        problem, equation, constants = _diffusion(statement, mesh, boundaries, materials)
    description = list(_description(statement, equation, constants, boundaries, materials))
    return Posed(
        problem, description, frozenset(boundaries.facets), _caution(statement, problem, file)
    )


def _caution(statement: Statement, problem: Problem, file: MeshFile) -> str | None:
    if not isinstance(problem, Elasticity) or problem.plane == "stress":
        return None
    if (file.content.element_type or "").startswith("CPS") and not getattr(
        statement, "plane", None
    ):
        return (
            "The mesh has plane-stress elements, and the default is plane strain. "
            'State plane = "stress" or plane = "strain" in the problem file.'
        )
    if np.max(problem.poisson_ratio) > LOCKING_RATIO:
        return (
            "Linear elements are too stiff for an almost incompressible material, and its normal "
            "stresses are much less accurate than its von Mises stress."
        )
    return None


def _diffusion(
    statement: LaplaceStatement, mesh: Mesh, boundaries: Boundaries, materials: Materials
) -> tuple[Problem, str, dict[str, Any]]:
    """The problem, its equation, and the constants that hold wherever no region says otherwise."""
    sources = getattr(statement, "sources", ())
    unit_load = statement.pde == "poisson" and not (sources or materials.is_given("load"))
    load = _load(mesh, materials.by_tag("load", default=float(unit_load), optional=True), sources)
    transient = isinstance(statement, HeatStatement)
    if transient and not (materials.is_given("conductivity") or materials.is_given("diffusivity")):
        raise UsageError("'heat' needs a 'diffusivity', or a 'conductivity' and a 'capacity'.")
    shared: dict[str, Any] = {
        "mesh": mesh,
        "dirichlet": boundaries.values("dirichlet")[:, 0],
        "neumann": boundaries.values("neumann")[:, 0],
        "convection": boundaries.values("convection"),
        "conductivity": materials.by_tag("conductivity", "diffusivity", default=1.0),
    }
    defaults = {"conductivity": 1} if not transient else {}
    defaults |= {} if statement.pde == "laplace" else {"load": int(unit_load)}
    if isinstance(statement, HeatStatement):
        heat = Heat(
            loads=(load,) * statement.time_steps,
            time_step=statement.duration / statement.time_steps,
            capacity=materials.by_tag("capacity", default=1.0),
            initial=statement.initial,
            **shared,
        )
        span = f"from u = {statement.initial:g} to t = {statement.duration:g}"
        span += f" in {statement.time_steps} steps"
        return heat, f"Transient heat, c du/dt - div(k grad u) = f, {span}", defaults
    poisson = Poisson(load=load, **shared)
    uniqueness.require_anchored(poisson)
    right = "0" if statement.pde == "laplace" else "f"
    return poisson, f"{statement.pde.capitalize()}'s equation, -div(k grad u) = {right}", defaults


def _load(mesh: Mesh, constant: Array, sources: tuple[Source, ...]) -> Load:
    d = mesh.dimension
    narrowest = np.sqrt(mesh.edge_squares.max()) / MAX_DIVISIONS[d]
    if any(len(source.centre) != d for source in sources):
        raise UsageError(f"A source's 'centre' must be {d} numbers on this mesh.")
    if any(source.width < narrowest for source in sources):
        raise UsageError(
            f"A source narrower than {narrowest:.2g} would be missed on this mesh. Widen it."
        )
    return Load(
        constant=constant,
        heights=np.array([s.total / (2 * np.pi * s.width**2) ** (d / 2) for s in sources]),
        centres=np.array([s.centre for s in sources]).reshape(-1, d),
        precisions=np.array([np.eye(d) / s.width**2 for s in sources]).reshape(-1, d, d),
    )


def _elasticity(
    statement: ElasticityStatement, mesh: Mesh, boundaries: Boundaries, materials: Materials
) -> tuple[Problem, str, dict[str, Any]]:
    if statement.plane and mesh.dimension == 3:
        raise UsageError("'plane' is for meshes of triangles, and this one has tetrahedra.")
    problem = Elasticity(
        mesh=mesh,
        dirichlet=boundaries.values("dirichlet", points=True),
        neumann=boundaries.values("neumann"),
        pressure=boundaries.values("pressure")[:, 0],
        held=boundaries.held,
        body_force=materials.by_tag("load", default=np.zeros(mesh.dimension), optional=True),
        young=materials.by_tag("young", default=1.0),
        poisson_ratio=materials.by_tag("poisson_ratio", default=0.3),
        plane=statement.plane or "strain",
    )
    uniqueness.require_supported(problem)
    kind = f" in plane {problem.plane}" * (mesh.dimension == 2)
    return problem, f"Linear elasticity{kind}", {"young": 1, "poisson_ratio": 0.3}


def _stokes(
    statement: StokesStatement, mesh: Mesh, boundaries: Boundaries
) -> tuple[Problem, str, dict[str, Any]]:
    if mesh.dimension == 3:
        raise UsageError("Stokes flow is solved only on meshes of triangles.")
    dirichlet, speeds = boundaries.values("dirichlet"), boundaries.values("inlet")[:, 0]
    inlets = np.concatenate(
        [np.zeros(0, int), *(boundaries.facets[name] for name in statement.inlet)]
    )
    dirichlet[inlets] = 0
    problem = Stokes(
        mesh=mesh,
        dirichlet=dirichlet,
        inflow=_parabolas(mesh, inlets, speeds),
        neumann=boundaries.values("neumann"),
        pressure=boundaries.values("pressure")[:, 0],
        viscosity=statement.viscosity,
    )
    uniqueness.require_steady_flow(problem)
    return problem, "Stokes flow, with Taylor-Hood elements", {"viscosity": statement.viscosity}


def _parabolas(mesh: Mesh, inlets: Array, speeds: Array) -> Callable[[Array, Array], Array]:
    """Each connected run of inlet facets has a parabola of its own, across its two ends."""
    starts, chords, peaks = (
        np.zeros((len(speeds), 2)),
        np.ones((len(speeds), 2)),
        np.zeros((len(speeds), 2)),
    )
    runs = components(len(mesh.points), mesh.facets[inlets])[mesh.facets[inlets, 0]]
    for facets in (inlets[runs == run] for run in np.unique(runs)):
        ends = mesh.points[np.flatnonzero(np.bincount(mesh.facets[facets].ravel()) == 1)]
        outward = mesh.facet_normals[facets].sum(axis=0)
        if (
            len(ends) != 2
            or (mesh.facet_normals[facets] @ outward <= 0).any()
            or np.ptp(speeds[facets])
        ):
            raise UsageError(
                "An inlet must be one side, with two ends, and must touch no other inlet."
            )
        starts[facets], chords[facets] = ends[0], ends[1] - ends[0]
        peaks[facets] = -speeds[facets, None] * outward / np.linalg.norm(outward)

    def inflow(points: Array, tags: Array) -> Array:
        chord = chords[tags, None]
        s = ((points - starts[tags, None]) * chord).sum(axis=2) / np.square(chord).sum(axis=2)
        return np.asarray(4 * (s * (1 - s))[..., None] * peaks[tags, None])

    return inflow


def _description(
    statement: Statement,
    equation: str,
    defaults: dict[str, Any],
    boundaries: Boundaries,
    materials: Materials,
) -> Iterator[str]:
    def listed(values: dict[str, Any]) -> str:
        return ", ".join(
            f"{key} {_shown(value)}" for key, value in values.items() if value is not None
        )

    keys = asdict(statement.Material()) if statement.Material else {}
    stated = {key: value for key in keys if (value := getattr(statement, key)) is not None}
    unused = {key for key in keys if key != "load" and materials.is_given(key)}
    constants = listed({k: v for k, v in defaults.items() if k not in unused} | stated)
    yield equation + f", with {constants}" * bool(constants)
    for name, region in materials.regions.items():
        yield f"in {name}: {listed(asdict(region))}"
    for source in getattr(statement, "sources", ()):
        yield f"a source: {listed(asdict(source))}"
    words = _WORDS.get(statement.pde, _WORDS[""])
    rest = "the rest of the boundary" if len(boundaries.facets) > 1 else "the whole boundary"
    for table, given in boundaries.conditions.items():
        for name, value in given.items():
            shown = f"with {listed(value)}" if isinstance(value, dict) else _shown(value)
            yield f"on {rest if name == REST else name}: {words.get(table, table)} {shown}"
    if boundaries.has_rest:
        yield f"on {rest}: {words['']}"


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_shown, value))}]"
    return value if isinstance(value, str) else f"{value:g}"
