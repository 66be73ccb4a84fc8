"""Error indicators that need no reference solution. Each is squared, and [elements, fields]."""

from functools import cached_property

import numpy as np
from attrs import frozen

from marl_core import Array
from marl_env_afem.fem import Problem
from marl_env_afem.mesh import Mesh


@frozen(eq=False, slots=False)
class Solution:
    problem: Problem
    mesh: Mesh
    fields: Array  # [vertices, fields]

    @classmethod
    def of(cls, problem: Problem, mesh: Mesh) -> "Solution":
        return cls(problem, mesh, problem.solve(mesh))

    @cached_property
    def gradients(self) -> Array:
        return self.mesh.gradients(self.fields)

    @cached_property
    def jumps(self) -> Array:
        """Half the squared, length-weighted jumps of ∂u/∂n, and all of a Neumann side's misfit."""
        mesh, own = self.mesh, self.gradients
        across = own[:, None] - own.take(mesh.neighbours, axis=0)  # [elements, 3, fields, 2]
        jumps = across[..., 0] * mesh.sides[:, :, 1:] - across[..., 1] * mesh.sides[:, :, :1]
        total: Array = 0.5 * np.einsum("esf,esf->ef", jumps, jumps)
        fluxes = self.problem.fluxes()
        if fluxes is not None and not np.isnan(fluxes).all():
            edges, wanted = mesh.find_edges(mesh.lines), fluxes[mesh.line_tags]
            counted = mesh.on_boundary[edges] & ~np.isnan(wanted)
            edges, element = edges[counted], mesh.edge_elements[edges[counted], 0]
            side = mesh.sides[element, (mesh.side_edges[element] == edges[:, None]).argmax(axis=1)]
            flow = own[element, 0, 0] * side[:, 1] - own[element, 0, 1] * side[:, 0]
            misfit = flow * np.sign(mesh.signed_areas[element]) - wanted[counted] * np.hypot(
                *side.T
            )
            np.add.at(total[:, 0], element, misfit**2)
        return total

    @cached_property
    def load_terms(self) -> tuple[Array, Array]:
        """(∫ f)², and 2 · area · ∫ f². The second is far larger where f is narrow. [elements, 1]"""
        load = self.problem.forcing()
        if load is None:
            return np.zeros((len(self.mesh), 1)), np.zeros((len(self.mesh), 1))
        moments, squares = load.integrate(self.mesh)
        return moments.sum(axis=1, keepdims=True) ** 2, (2 * self.mesh.areas * squares)[:, None]

    @property
    def residual(self) -> Array:
        return np.asarray(self.jumps + self.load_terms[1])

    @cached_property
    def recovery(self) -> Array:
        """Zienkiewicz-Zhu, area-weighted: a gradient against the mean of those at its corners."""
        mesh, own = self.mesh, self.gradients.reshape(len(self.mesh), -1)
        at_corners = mesh.vertex_means(own, np.ones(len(mesh))).take(mesh.triangles, axis=0)
        gap = ((at_corners[:, 0] + at_corners[:, 1] + at_corners[:, 2]) / 3 - own) ** 2
        return np.asarray((gap[:, ::2] + gap[:, 1::2]) * mesh.areas[:, None])

    @property
    def error_scale(self) -> Array:
        """[fields]: a guess at the largest error, in each field's own units."""
        guess = np.sqrt((self.jumps + self.load_terms[0]).max(axis=0))
        size = np.abs(self.fields).max(axis=0)
        return np.where(guess > 1e-9 * size, guess, np.where(size > 0, size, 1.0))
