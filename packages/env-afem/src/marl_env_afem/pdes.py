"""The built-in PDEs. Boundary values are arrays over line tags, with NaN where none is given."""

import numpy as np
import skfem
from attrs import field, frozen
from skfem.models.elasticity import lame_parameters, linear_elasticity

from marl_core import Array
from marl_env_afem.fem import Problem, factorised, linear_basis
from marl_env_afem.loads import Load
from marl_env_afem.mesh import Mesh
from marl_env_afem.meshing import distance_to

_STIFFNESS = skfem.BilinearForm(lambda u, v, _: u.grad[0] * v.grad[0] + u.grad[1] * v.grad[1])
_MASS = skfem.BilinearForm(lambda u, v, _: u * v)


@frozen(kw_only=True, eq=False, slots=False)
class Poisson(Problem):
    """−Δu = f."""

    load: Load = field(factory=Load)
    dirichlet: Array  # [tags]
    neumann: Array | None = None  # [tags]: ∂u/∂n; zero if None

    def solve(self, mesh: Mesh) -> Array:
        right = self.load.nodal(mesh)
        if self.neumann is not None:
            right += line_load(mesh, self.neumann[:, None])[:, 0]
        given = vertex_values(mesh, self.dirichlet[:, None])[:, 0]
        return factorised(_STIFFNESS.assemble(linear_basis(mesh)), given)(right)[:, None]

    def forcing(self) -> Load:
        return self.load

    def fluxes(self) -> Array:
        return np.where(
            np.isnan(self.dirichlet), 0.0 if self.neumann is None else self.neumann, np.nan
        )


@frozen(kw_only=True, eq=False, slots=False)
class Laplace(Poisson):
    """Its feature is the distance to the hole."""

    hole: Array  # [sides, 2, 2]

    def features(self, points: Array) -> Array:
        return distance_to(self.hole, points)[:, None]

    def forcing(self) -> None:  # type: ignore[override]
        return None


@frozen(kw_only=True, eq=False, slots=False)
class Heat(Problem):
    """∂u/∂t − κ Δu = f(t) from u = 0, by implicit Euler. The field is the last step's."""

    loads: tuple[Load, ...]  # one for each step
    dirichlet: Array  # [tags]
    diffusivity: float
    time_step: float
    landmarks: Array = field(factory=lambda: np.zeros((0, 2)))  # features are distances to these

    def solve(self, mesh: Mesh) -> Array:
        mass = _MASS.assemble(linear_basis(mesh, order=2))
        matrix = mass + self.time_step * self.diffusivity * _STIFFNESS.assemble(linear_basis(mesh))
        solve = factorised(matrix, vertex_values(mesh, self.dirichlet[:, None])[:, 0])
        u: Array = np.zeros(len(mesh.points))
        for load in self.loads:
            u = solve(mass @ u + self.time_step * load.nodal(mesh))
        return u[:, None]

    def features(self, points: Array) -> Array:
        return np.asarray(np.linalg.norm(points[:, None] - self.landmarks, axis=2))


@frozen(kw_only=True, eq=False, slots=False)
class Elasticity(Problem):
    """Plane strain. The fields are the displacement's norm and the von Mises stress."""

    weights: tuple[float, ...] = (0.5, 0.5)
    dirichlet: Array  # [tags, 2]: displacements
    neumann: Array | None = None  # [tags, 2]: tractions
    body_force: tuple[float, float] = (0.0, 0.0)
    young: float = 1.0
    poisson_ratio: float = 0.3

    def displacement(self, mesh: Mesh) -> Array:
        """[vertices, 2]"""
        form = linear_elasticity(*lame_parameters(self.young, self.poisson_ratio))
        right = np.outer(Load(constant=1.0).nodal(mesh), self.body_force)
        if self.neumann is not None:
            right += line_load(mesh, self.neumann)
        solve = factorised(
            form.assemble(linear_basis(mesh, vector=True)),
            vertex_values(mesh, self.dirichlet).ravel(),
        )
        return solve(right.ravel()).reshape(-1, 2)

    def solve(self, mesh: Mesh) -> Array:
        u = self.displacement(mesh)
        gradient, shear_modulus = (
            mesh.gradients(u),
            lame_parameters(self.young, self.poisson_ratio)[1],
        )
        xx, yy = gradient[:, 0, 0], gradient[:, 1, 1]
        xy = (gradient[:, 0, 1] + gradient[:, 1, 0]) / 2
        # The pressure drops out, and the strain out of the plane is zero.
        von_mises = 2 * shear_modulus * np.sqrt(xx**2 - xx * yy + yy**2 + 3 * xy**2)
        return np.column_stack([np.hypot(*u.T), mesh.vertex_means(von_mises[:, None], mesh.areas)])

    def features(self, points: Array) -> Array:
        """The imposed displacement."""
        return np.broadcast_to(np.nansum(self.dirichlet, axis=0), points.shape)


def vertex_values(mesh: Mesh, by_tag: Array) -> Array:
    """[vertices, components], from [tags, components]. Where two values meet, their mean."""
    given = ~np.isnan(by_tag[mesh.line_tags, 0])
    ends, values = mesh.lines[given].ravel(), by_tag[mesh.line_tags[given]].repeat(2, axis=0)
    counts = np.bincount(ends, minlength=len(mesh.points))
    sums = np.column_stack([np.bincount(ends, column, len(counts)) for column in values.T])
    return np.asarray(sums / np.where(counts, counts, np.nan)[:, None])


def line_load(mesh: Mesh, by_tag: Array) -> Array:
    """∫ g φ along the lines, [vertices, components], for g constant on each tag."""
    lengths = np.hypot(*(mesh.points[mesh.lines[:, 1]] - mesh.points[mesh.lines[:, 0]]).T)
    halves = (by_tag[mesh.line_tags] * lengths[:, None] / 2).repeat(2, axis=0)
    return np.column_stack([np.bincount(mesh.lines.ravel(), c, len(mesh.points)) for c in halves.T])
