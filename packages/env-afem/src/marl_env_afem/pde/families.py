"""Random problems in the unit square, or in a slab. All but `mixed` are the ASMR++ paper's."""

from collections.abc import Callable

import numpy as np
from attrs import evolve
from numpy.random import Generator
from scipy.spatial import ConvexHull, Delaunay

from marl_core import Array
from marl_env_afem.mesh.meshing import box, inside, triangulate
from marl_env_afem.mesh.simplices import Mesh
from marl_env_afem.pde.diffusion import Heat, Laplace, Poisson
from marl_env_afem.pde.elasticity import Elasticity
from marl_env_afem.pde.loads import Load
from marl_env_afem.pde.problem import Problem
from marl_env_afem.pde.stokes import Stokes

MAX_AREA = 0.05
_SLAB = (0.5, 1.0, 0.1)
_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])


def l_shape(rng: Generator) -> Array:
    """The unit square less its upper right, as [6, 2] corners. Side 1 is the right, 5 the left."""
    x, y = rng.uniform(0.2, 0.8, 2)
    return np.array([[0, 0], [1, 0], [1, y], [x, y], [x, 1], [0, 1]], np.float64)


def poisson(rng: Generator) -> Problem:
    mesh = triangulate([l_shape(rng)], MAX_AREA)
    return Poisson(mesh=mesh, load=_gaussians(rng, mesh, 3, (1e-4, 1e-3)), dirichlet=np.zeros(6))


def laplace(rng: Generator) -> Problem:
    hole = _hole(rng)
    return Laplace(
        mesh=triangulate([_SQUARE, hole], MAX_AREA),
        dirichlet=np.repeat([0.0, 1.0], 4),
        landmarks=(_sides(hole),),
    )


def elasticity(rng: Generator) -> Problem:
    mesh = triangulate([l_shape(rng)], MAX_AREA)
    distance, angle = rng.uniform(0.2, 0.8), rng.uniform(0, np.pi)
    dirichlet = np.full((6, 2), np.nan)
    dirichlet[1], dirichlet[5] = (distance * np.sin(angle), distance * np.cos(angle)), 0.0
    return Elasticity(mesh=mesh, dirichlet=dirichlet)


def heat(rng: Generator) -> Problem:
    outline = _convex(rng)
    mesh = triangulate([outline], MAX_AREA)
    ends = _points_within(rng, mesh, 2)
    loads = tuple(
        Load(
            heights=np.array([1000.0]),
            centres=centre[None],
            precisions=100 * np.eye(2)[None],
            spiked=True,
        )
        for centre in np.linspace(ends[0], ends[1], 20)
    )
    return Heat(
        mesh=mesh,
        loads=loads,
        dirichlet=np.zeros(len(outline)),
        conductivity=0.001,
        time_step=0.5,
        landmarks=ends,
    )


def stokes(rng: Generator) -> Problem:
    """Flow from the left, past three rhombic obstacles, and out on the right."""
    rhombus = _around(np.ones(4)) * [0.2, 0.1]
    holes = [rhombus + np.array([rng.uniform(0.3, 0.7), y]) for y in (0.2, 0.5, 0.8)]
    strength, dirichlet = _log_uniform(rng, 1, 5, ()), np.zeros((16, 2))
    dirichlet[1] = np.nan

    def inflow(points: Array, tags: Array) -> Array:
        y = points[..., 1:]
        return np.asarray(
            (strength * y * (1 - y) - np.sin(2 * np.pi * y)) * (tags == 3)[:, None, None] * [1, 0]
        )

    return Stokes(mesh=triangulate([_SQUARE, *holes], MAX_AREA), dirichlet=dirichlet, inflow=inflow)


def neumann(rng: Generator) -> Problem:
    """A star, each of whose sides is held at zero or has a wavy flux."""
    radii = np.tile([0.5, 0.2], int(rng.integers(3, 6)))
    outline = _fitted(
        _around(radii, rng.uniform(0, 2 * np.pi)) + rng.uniform(-0.05, 0.05, (len(radii), 2))
    )
    mesh, sides = triangulate([outline], 0.02), _sides(outline)
    free: Array = np.zeros(1, bool)
    while free.all() or not free.any():
        free = rng.random(len(sides)) < 0.5
    amplitudes, waves = 10 * rng.uniform(1, 3, len(sides)) * free, rng.choice([3, 5], len(sides))

    def profile(points: Array, tags: Array) -> Array:
        start, along = sides[tags, :1], sides[tags, 1:] - sides[tags, :1]
        s = ((points - start) * along).sum(axis=2) / np.square(along).sum(axis=2)
        return np.asarray(
            amplitudes[tags, None] * s * (1 - s) * np.sin(waves[tags, None] * np.pi * s)
        )

    return Poisson(
        mesh=mesh,
        load=_gaussians(rng, mesh, 3, (5e-5, 5e-4)),
        dirichlet=np.where(free, np.nan, 0.0),
        profile=profile,
        landmarks=(sides[~free], sides[free]),
    )


def poisson_3d(rng: Generator) -> Problem:
    """A slab that is held at zero on its four narrow faces."""
    variances, angles = _log_uniform(rng, 1e-4, 1e-3, (3, 3)), rng.uniform(0, np.pi, 3)
    load = _mixture(rng, variances, angles, lambda: rng.uniform(0.1, 0.9, (3, 3)) * _SLAB)
    return Poisson(mesh=box(_SLAB, (5, 10, 1)), load=load, dirichlet=np.array([0, 0, np.nan]))


def mixed(rng: Generator) -> Problem:
    """Poisson problems of many kinds, for a policy that is to serve users' own meshes."""
    shapes: list[Callable[[], list[Array]]] = [
        lambda: [l_shape(rng)],
        lambda: [_SQUARE, _hole(rng)],
        lambda: [_convex(rng)],
        lambda: [_star(rng)],
    ]
    outlines = shapes[rng.choice(len(shapes), p=[0.4, 0.2, 0.2, 0.2])]()
    mesh = triangulate(outlines, _log_uniform(rng, 0.025, 0.1, ()).item())
    sides = sum(map(len, outlines))
    dirichlet, neumann = np.zeros(sides), np.zeros(sides)
    if rng.random() < 0.3:
        free = rng.random(sides) < 0.4
        free[rng.integers(sides)] = False
        dirichlet[free] = np.nan
        neumann[free] = rng.normal(size=free.sum()) * rng.integers(2)
    if len(outlines) > 1:
        dirichlet[4:] += rng.integers(2)
    load = Load(constant=1.0)
    if rng.random() < 0.6:
        load = _gaussians(
            rng, mesh, int(rng.integers(1, 5)), (1e-4, 1e-3 if rng.random() < 0.7 else 1e-2)
        )
    return Poisson(mesh=mesh, load=load, dirichlet=dirichlet, neumann=neumann)


def wide_poisson(rng: Generator, width: float) -> Problem:
    """A square of that width, with as many loads and first elements for its area as `poisson`."""
    cells, count = max(round(width / np.sqrt(1.4 * MAX_AREA)), 2), max(round(3 * width**2), 1)
    points = np.indices((cells + 1,) * 2, float).reshape(2, -1).T
    inner = ((points > 0) & (points < cells)).all(axis=1, keepdims=True)
    points = (points + inner * rng.uniform(-0.15, 0.15, points.shape)) * width / cells
    variances, angles = _log_uniform(rng, 1e-4, 1e-3, (count, 2)), rng.uniform(0, np.pi, count)
    load = _mixture(rng, variances, angles, lambda: rng.uniform(0.1, width - 0.1, (count, 2)))
    return Poisson(
        mesh=Mesh.of_cells(points, Delaunay(points).simplices),
        load=evolve(load, heights=load.heights * width**2),
        dirichlet=np.zeros(1),
    )


FAMILIES = {
    family.__name__.replace("_", "-"): family
    for family in (poisson, laplace, heat, elasticity, stokes, neumann, poisson_3d, mixed)
}


def _sides(outline: Array) -> Array:
    return np.stack([outline, np.roll(outline, -1, axis=0)], axis=1)


def _log_uniform(rng: Generator, low: float, high: float, shape: tuple[int, ...]) -> Array:
    return np.asarray(np.exp(rng.uniform(np.log(low), np.log(high), shape)))


def _gaussians(rng: Generator, mesh: Mesh, count: int, variance_range: tuple[float, float]) -> Load:
    variances, angles = _log_uniform(rng, *variance_range, (count, 2)), rng.uniform(0, np.pi, count)
    return _mixture(rng, variances, angles, lambda: _points_within(rng, mesh, count))


def _mixture(rng: Generator, variances: Array, angles: Array, centres: Callable[[], Array]) -> Load:
    """The density of Gaussians with [count, d] variances, along axes that are turned about z."""
    count, d = variances.shape
    axes = np.eye(d)[:, :, None].repeat(count, axis=2)
    axes[:2, :2] = [[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]]
    shares = 1 + np.exp(rng.normal(size=count))
    return Load(
        heights=shares / shares.sum() / ((2 * np.pi) ** (d / 2) * np.sqrt(variances.prod(axis=1))),
        centres=centres(),
        precisions=np.ascontiguousarray(np.einsum("ikb,bk,jkb->bij", axes, 1 / variances, axes)),
    )


def _points_within(rng: Generator, mesh: Mesh, count: int) -> Array:
    points: Array = np.zeros((0, 2))
    while len(points) < count:
        drawn = rng.uniform(0.1, 0.9, (count, 2))
        points = np.vstack([points, drawn[inside(mesh.points[mesh.facets], drawn)]])
    return points[:count]


def _hole(rng: Generator) -> Array:
    return np.asarray(rng.uniform(0.2, 0.8, 2) + (_SQUARE - 0.5) * rng.uniform(0.05, 0.25, 2))


def _around(radii: Array, turn: float = 0.0) -> Array:
    angles = turn + np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    return np.asarray(radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]))


def _fitted(points: Array) -> Array:
    return np.asarray((points - points.min(axis=0)) / np.ptp(points, axis=0))


def _convex(rng: Generator) -> Array:
    points = _around(np.full(10, 0.4)) + rng.uniform(-0.2, 0.2, (10, 2))
    return _fitted(points[ConvexHull(points).vertices])


def _star(rng: Generator) -> Array:
    """Blunt enough that its tips can be meshed well."""
    radii = np.tile([0.5, 0.32], int(rng.integers(4, 6)))
    return _fitted(
        _around(radii, rng.uniform(0, np.pi)) + rng.uniform(-0.02, 0.02, (len(radii), 2))
    )
