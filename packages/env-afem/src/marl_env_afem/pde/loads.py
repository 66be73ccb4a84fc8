"""Loads, and their integrals over elements that may be far wider than they are."""

from functools import lru_cache
from itertools import permutations

import numpy as np
from attrs import field, frozen

from marl_core import Array
from marl_env_afem.compiling import compiled
from marl_env_afem.mesh.simplices import Mesh
from marl_env_afem.pde.assembly import by_cell

MAX_DIVISIONS = {2: 1024, 3: 128}
"""Of an element's edges, by dimension. A narrower bump would be missed."""
_NEGLIGIBLE = 36.0  # an exponent beyond which a bump adds less than rounding does
_IN_TRIANGLE = np.array([[1, 1], [4, 1], [1, 4]]) / 6
_IN_CUBE = np.array([*permutations((0.75, 0.5, 0.25))])  # the centroids of its six tetrahedra

Bumps = tuple[Array, Array, Array, bool]


@frozen(kw_only=True, eq=False)
class Load:
    """f(x) = constant + Σ height · exp(−½ dᵀ P d), with d = x − centre.

    A `spiked` bump is height · exp(−‖P d‖₁) instead.
    """

    constant: Array | float = 0.0  # one number, or one for each cell tag
    heights: Array = field(factory=lambda: np.zeros(0))  # [bumps]
    centres: Array = field(factory=lambda: np.zeros((0, 2)))  # [bumps, d]
    precisions: Array = field(factory=lambda: np.zeros((0, 2, 2)))  # [bumps, d, d]
    spiked: bool = False

    @property
    def _bumps(self) -> Bumps:
        return self.heights, self.centres, self.precisions, self.spiked

    def at_centroids(self, mesh: Mesh) -> Array:
        """[elements]"""
        return np.asarray(by_cell(mesh, self.constant) + _values(mesh.centroids, self._bumps))

    @lru_cache(maxsize=1)  # noqa: B019  (the solver and then the estimator ask for the same)
    def integrate(self, mesh: Mesh) -> tuple[Array, Array]:
        """∫ f φ for each corner's hat function φ, [elements, d + 1]; and ∫ f², [elements]."""
        constant, corners = by_cell(mesh, self.constant), mesh.dimension + 1
        moments = (constant * mesh.volumes / corners)[:, None].repeat(corners, axis=1)
        squares = constant**2 * mesh.volumes
        if len(self.heights):
            rates = np.linalg.eigvalsh(self.precisions)
            widths = 1 / rates if self.spiked else rates**-0.5
            reach = widths[:, 0] * (_NEGLIGIBLE if self.spiked else np.sqrt(2 * _NEGLIGIBLE))
            sizes = np.sqrt(mesh.edge_squares.max(axis=1))
            starts, near = _near(mesh.corners, sizes, self.centres, reach)
            divisions = _divisions(sizes, widths[:, -1].copy(), starts, near)
            divisions = divisions.clip(max=MAX_DIVISIONS[mesh.dimension])
            own, own_squares = _integrate(
                mesh.corners, mesh.volumes, divisions, self._bumps, starts, near
            )
            squares += own_squares + 2 * constant * own.sum(axis=1)
            moments += own
        return moments, squares

    def nodal(self, mesh: Mesh) -> Array:
        """The right-hand side of linear elements, [vertices]."""
        return np.bincount(mesh.cells.ravel(), self.integrate(mesh)[0].ravel(), len(mesh.points))


@compiled
def _value(point: Array, bumps: Bumps, counted: Array) -> float:
    (heights, centres, precisions, spiked), total = bumps, 0.0
    for bump in counted:
        exponent = 0.0
        for i in range(len(point)):
            pull = 0.0
            for j in range(len(point)):
                pull += precisions[bump, i, j] * (point[j] - centres[bump, j])
            exponent += abs(pull) if spiked else 0.5 * pull * (point[i] - centres[bump, i])
        if exponent < _NEGLIGIBLE:
            total += heights[bump] * np.exp(-exponent)
    return total


@compiled
def _values(points: Array, bumps: Bumps) -> Array:
    values, every = np.empty(len(points)), np.arange(len(bumps[0]))
    for i in range(len(points)):
        values[i] = _value(points[i], bumps, every)
    return values


@compiled
def _near(corners: Array, sizes: Array, centres: Array, reach: Array) -> tuple[Array, Array]:
    """The bumps that reach each element, end to end, after where each element's begin."""
    by_x = np.argsort(centres[:, 0])
    xs, longest = centres[by_x, 0], reach.max()
    starts, count = np.zeros(len(sizes) + 1, np.int64), 0
    near: Array = np.empty(len(sizes) + len(xs), np.int64)
    for element in range(len(sizes)):
        x, span = corners[element, 0, 0], longest + sizes[element]
        if count + len(xs) > len(near):
            near = np.concatenate((near, near))
        for place in range(np.searchsorted(xs, x - span), np.searchsorted(xs, x + span)):
            bump, square = by_x[place], 0.0
            for axis in range(corners.shape[2]):
                square += (corners[element, 0, axis] - centres[bump, axis]) ** 2
            if square < (reach[bump] + sizes[element]) ** 2:
                at = count  # they stay in their own order, which rounding depends on
                while at > starts[element] and near[at - 1] > bump:
                    near[at], at = near[at - 1], at - 1
                near[at], count = bump, count + 1
        starts[element + 1] = count
    return starts, near


@compiled
def _divisions(sizes: Array, widths: Array, starts: Array, near: Array) -> Array:
    """[elements]: of each one's edges, into parts no wider than the bumps near it; 0 if none is."""
    divisions = np.zeros(len(sizes), np.int64)
    for element in range(len(sizes)):
        for place in range(starts[element], starts[element + 1]):
            parts = int(min(np.ceil(sizes[element] / widths[near[place]]), 1e9))
            divisions[element] = max(divisions[element], parts)
    return divisions


@compiled
def _rule(n: int, d: int) -> Array:
    """[points, d + 1] barycentric coordinates of equal weight, in a simplex cut into n^d parts.

    A small triangle has three points, and a small tetrahedron its centroid.
    """
    shares, count = np.empty((3 * n * n if d == 2 else n**3, d + 1)), 0
    for i in range(n):
        for j in range(
            2 * (n - i) - 1 if d == 2 else 0
        ):  # a row's parts point up and down by turns
            for ds, dt in _IN_TRIANGLE:
                s, t = (i + (1 - ds if j % 2 else ds)) / n, (j // 2 + (1 - dt if j % 2 else dt)) / n
                shares[count, 0], shares[count, 1], shares[count, 2] = 1 - s - t, s, t
                count += 1
        for j in range(i + 1 if d == 3 else 0):
            for k in range(j + 1):
                for du, dv, dw in _IN_CUBE:
                    u, v, w = (i + du) / n, (j + dv) / n, (k + dw) / n
                    if u > v > w:
                        shares[count, 0], shares[count, 1] = 1 - u, u - v
                        shares[count, 2], shares[count, 3] = v - w, w
                        count += 1
    return shares


@compiled
def _integrate(
    corners: Array, volumes: Array, divisions: Array, bumps: Bumps, starts: Array, near: Array
) -> tuple[Array, Array]:
    d = corners.shape[2]
    moments, squares, point = np.zeros((len(volumes), d + 1)), np.zeros(len(volumes)), np.empty(d)
    parts, shares = 0, _rule(0, d)
    for element in np.argsort(divisions):
        if divisions[element] != parts:
            parts, shares = divisions[element], _rule(divisions[element], d)
        counted = near[starts[element] : starts[element + 1]]
        for at in range(len(shares)):
            for axis in range(d):
                point[axis] = 0.0
                for corner in range(d + 1):
                    point[axis] += shares[at, corner] * corners[element, corner, axis]
            f, weight = _value(point, bumps, counted), volumes[element] / len(shares)
            for corner in range(d + 1):
                moments[element, corner] += weight * f * shares[at, corner]
            squares[element] += weight * f * f
    return moments, squares
