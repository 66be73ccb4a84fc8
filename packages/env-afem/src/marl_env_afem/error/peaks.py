"""Where a solution is largest, and whether that number can be trusted."""

import numpy as np
from attrs import evolve, frozen

from marl_core import Array
from marl_env_afem.compiling import compiled
from marl_env_afem.error.estimate import Estimate
from marl_env_afem.mesh.geometry import Geometry, snapped
from marl_env_afem.mesh.nesting import Refinement
from marl_env_afem.mesh.refinement import refine
from marl_env_afem.mesh.simplices import Mesh
from marl_env_afem.pde.elasticity import Elasticity, largest_principal, von_mises
from marl_env_afem.pde.problem import Solution

_SUBMODEL = {2: 200, 3: 1_000}  # elements
_HALVINGS, _SETTLING = 7, 4  # of the elements at a peak; the first few let a smooth one settle
_SINGULAR_EXPONENT = 0.05  # of the stress's growth as r^(−exponent); a 6° notch has about this
_PROMINENCE = 0.85  # a separate peak has a pass below this share of it toward any higher one
_MOST_TRIED = 6


@frozen(kw_only=True)
class Peak:
    quantity: str
    value: float | None  # None at a singularity, where it grows without limit
    place: tuple[float, ...]
    singular: bool = False
    shape_is_guessed: bool = False  # it lies on an interpolated shape, whose error is not known
    max_principal: float | None = None  # the greatest tension near a peak of stress
    local_error: float | None = None  # of the stress around it, as a share


def peaks(
    solution: Solution, estimate: Estimate, refinement: Refinement, geometry: Geometry | None
) -> list[Peak]:
    """The highest. If that is singular, the next follow, up to the first that converges."""
    mesh, problem, u = solution.mesh, solution.problem, solution.unknowns
    if not isinstance(problem, Elasticity) or u is None:
        flow = solution.bubbles is not None
        values = np.linalg.norm(solution.fields, axis=1) if flow else solution.fields[:, 0]
        top = np.abs(values).argmax()
        place = tuple(mesh.points[top].tolist())
        return [
            Peak(quantity="speed" if flow else "solution", value=float(values[top]), place=place)
        ]
    stresses = problem.reported_stresses(mesh, u)
    found: list[Peak] = []
    stress = von_mises(stresses)
    summits, basins = _summits(stress, np.argsort(-stress, kind="stable"), mesh.cells)
    mean = stress @ mesh.volumes / mesh.volumes.sum()
    notable = [summits[0], *(one for one in summits[1:_MOST_TRIED] if stress[one] > mean)]
    for element in map(int, notable):
        peak = Peak(
            quantity="von_mises",
            value=None,
            place=tuple(mesh.centroids[element].tolist()),
            shape_is_guessed=_on_guessed_shape(refinement, geometry, element),
        )
        if (
            estimate.exact
            or _growth(problem, u, refinement, geometry, element) < _SINGULAR_EXPONENT
        ):
            near = (basins == element) & (stress >= _PROMINENCE * stress[element])
            tension = float(largest_principal(stresses[near]).max())
            around = _around(mesh, np.arange(len(mesh)) == element)
            energy = float(estimate.densities[around] @ mesh.volumes[around])
            error = (
                0.0
                if estimate.exact or not energy
                else float(np.sqrt(estimate.squares[around].sum() / energy))
            )
            return [
                *found,
                evolve(
                    peak, value=float(stress[element]), max_principal=tension, local_error=error
                ),
            ]
        found.append(evolve(peak, singular=True))
    return found


def _on_guessed_shape(refinement: Refinement, geometry: Geometry | None, element: int) -> bool:
    mesh = refinement.mesh
    near = _around(mesh, np.arange(len(mesh)) == element)[mesh.facet_sides[0]]
    patches = geometry.patches if geometry else []
    return any(
        not p.exact and np.isin(refinement.facet_parent[near], p.facets).any() for p in patches
    )


def _growth(
    problem: Elasticity, u: Array, refinement: Refinement, geometry: Geometry | None, element: int
) -> float:
    """The exponent at which the stress at an element grows as a small model around it is refined.

    The model's cut is held at the whole solution's displacements.
    """
    whole = refinement.mesh
    near = inside = _around(whole, np.arange(len(whole)) == element)
    while (
        inside.sum() < _SUBMODEL[whole.dimension]
        and ((wider := _around(whole, inside)) != inside).any()
    ):
        inside = wider
    vertices, cells = np.unique(whole.cells[inside], return_inverse=True)
    facets = inside[whole.face_cells[whole.facet_faces]].any(axis=1)
    mesh = Mesh(
        whole.points[vertices],
        cells.reshape(-1, whole.dimension + 1),
        np.searchsorted(vertices, whole.facets[facets]),
        whole.facet_tags[facets],
        whole.cell_tags[inside],
    )
    model = evolve(Refinement.identity(mesh), facet_parent=refinement.facet_parent[facets])
    cut = np.where(np.isin(vertices, whole.cells[~inside])[:, None], u[vertices], np.nan)
    pins, near = problem.given(whole)[vertices], near[inside]
    peak, heights = int(inside[:element].sum()), []
    for _ in range(_HALVINGS):
        marked = _around(model.mesh, np.arange(len(model.mesh)) == peak)
        for _ in range(1 if whole.dimension == 2 else 3):
            step = refine(model.mesh, marked)
            marked, model = marked[step.parent], model.then(step)
        if geometry:
            due = np.arange(len(model.mesh.points)) >= len(vertices)
            model = evolve(model, mesh=snapped(model, geometry, due)[0])
        held = model.interpolate(cut)
        np.copyto(held[: len(pins)], pins, where=~np.isnan(pins))
        local = evolve(problem, held=held).solution(model.mesh).unknowns
        assert local is not None
        stress = von_mises(problem.stresses(model.mesh, local)) * near[model.parent]
        peak = int(stress.argmax())
        heights.append(stress[peak])
    return float(np.log2(heights[-1] / heights[_SETTLING - 1]) / (_HALVINGS - _SETTLING))


def _around(mesh: Mesh, elements: Array) -> Array:
    """[elements] bool: those that share a vertex with the ones given."""
    touched = np.zeros(len(mesh.points), bool)
    touched[mesh.cells[elements]] = True
    return np.asarray(touched[mesh.cells].any(axis=1))


@compiled
def _summits(heights: Array, falling: Array, cells: Array) -> tuple[Array, Array]:
    """The prominent local maxima, highest first; and the maximum that each element belongs to.

    Elements are taken from the highest down, and join whatever shares a vertex with them.
    """
    joined, owner = np.arange(len(cells)), np.full(cells.max() + 1, -1)
    basins, prominent = np.arange(len(cells)), np.ones(len(cells), np.bool_)
    for element in falling:
        own = element
        for vertex in cells[element]:
            other = owner[vertex] if owner[vertex] >= 0 else own
            while joined[other] != other:
                joined[other] = joined[joined[other]]
                other = joined[other]
            if other != own:
                lower, own = (
                    (own, other)
                    if (heights[own], -own) < (heights[other], -other)
                    else (other, own)
                )
                joined[lower] = own
                if heights[element] >= _PROMINENCE * heights[lower]:
                    prominent[lower], basins[lower] = False, own
            owner[vertex] = element
    for element in falling:
        basins[element] = basins[basins[element]]
    return falling[prominent[falling]], basins
