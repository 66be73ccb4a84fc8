"""What refinement needs of a PDE."""

from functools import cached_property

import numpy as np
from attrs import field, frozen

from marl_core import Array
from marl_env_afem.mesh.simplices import Mesh, as_mesh
from marl_env_afem.pde.loads import Load


@frozen(eq=False, slots=False)
class Solution:
    problem: "Problem"
    mesh: Mesh
    fields: Array  # [vertices, fields]: what the environment scores
    unknowns: Array | None = None  # [vertices, ...]: what the solver found, where that is more
    bubbles: Array | None = None  # [faces, fields]: if quadratic, a midpoint less its ends' mean

    @cached_property
    def gradients(self) -> Array:
        """[elements, fields, d]"""
        return self.mesh.gradients(self.fields)


@frozen(kw_only=True, eq=False)
class Balance:
    """A solution of linear elements as −div(flux) = f, from which its error is estimated."""

    flux: Array  # [elements, components, d]
    strain: Array  # [elements, any]: scaled so that its squares add up to the energy density
    modulus: Array  # [elements]: about how much flux a unit of gradient gives
    facet_flux: Array  # [facets, components]: the mean of what is applied; NaN where u is given
    source_squares: Array | float = 0.0  # [elements]: ∫ |f|²
    facet_variance: Array | float = 0.0  # [facets]: of what is applied, about its mean


@frozen(kw_only=True, eq=False, slots=False)
class Problem:
    """A PDE on a coarse mesh. A subclass supplies `solve`, and whatever else it knows."""

    mesh: Mesh = field(converter=as_mesh)
    weights: tuple[float, ...] = (1.0,)  # of the fields' errors

    def solve(self, mesh: Mesh) -> Array:
        """[vertices, fields], on any refinement of the coarse mesh."""
        raise NotImplementedError

    def solution(self, mesh: Mesh, guess: Array | None = None) -> Solution:
        """`guess` is an earlier solution's `unknowns`, interpolated, for an iterative solver."""
        return Solution(self, mesh, self.solve(mesh))

    def features(self, points: Array) -> Array:
        """[count, features], at [count, d] points: distances and the like, never coordinates."""
        return np.zeros((len(points), 0))

    def forcing(self) -> Load | None:
        """f, where the one field obeys −Δu = f. It sharpens the residual estimator."""
        return None

    def fluxes(self) -> Array | None:
        """Likewise: ∂u/∂n for each facet tag, and NaN where u itself is given."""
        return None

    def field_balance(self, solution: Solution) -> Balance:
        """That of the scored fields, each as if it obeyed −Δu = f. Policies see its residual."""
        mesh, load, fluxes = solution.mesh, self.forcing(), self.fluxes()
        applied = np.full((len(mesh.facets), len(self.weights)), np.nan)
        if fluxes is not None:
            applied[:, 0] = fluxes[mesh.facet_tags]
        inner = ~mesh.on_boundary[mesh.facet_faces]
        return Balance(
            flux=solution.gradients,
            strain=solution.gradients.reshape(len(mesh), -1),
            modulus=np.ones(len(mesh)),
            facet_flux=np.where(inner[:, None] & (fluxes is None), 0.0, applied),
            source_squares=load.integrate(mesh)[1] if load else 0.0,
        )

    def balance(self, solution: Solution) -> Balance:
        """That of the PDE itself, in whose energy norm the error is estimated."""
        return self.field_balance(solution)

    def squared_errors(self, solution: Solution) -> tuple[Array, float] | None:
        """Its own estimate, in place of a `balance`: [elements], and the solution's energy."""
        return None

    def results(self, solution: Solution) -> tuple[dict[str, Array], dict[str, Array]]:
        """The point data and the cell data of an output file."""
        fields = solution.fields
        return {"solution": fields[:, 0] if fields.shape[1] == 1 else fields}, {}


@frozen(kw_only=True, eq=False, slots=False)
class Equation(Problem):
    """A problem that supplies `solution`, because it finds more than its fields."""

    def solve(self, mesh: Mesh) -> Array:
        return self.solution(as_mesh(mesh)).fields
