"""Loads, and their integrals over elements that may be far wider than they are."""

from functools import lru_cache

import numpy as np
from attrs import field, frozen

from marl_core import Array
from marl_env_afem.compiling import compiled
from marl_env_afem.mesh import Mesh

MAX_DIVISIONS = 1024
_NEGLIGIBLE = 36.0  # an exponent beyond which a bump adds less than rounding does


@frozen(kw_only=True, eq=False)
class Load:
    """f(x) = constant + Σ height · exp(−½ dᵀ P d), with d = x − centre.

    A `spiked` bump is height · exp(−‖P d‖₁) instead.
    """

    constant: float = 0.0
    heights: Array = field(factory=lambda: np.zeros(0))  # [bumps]
    centres: Array = field(factory=lambda: np.zeros((0, 2)))  # [bumps, 2]
    precisions: Array = field(factory=lambda: np.zeros((0, 2, 2)))  # [bumps, 2, 2]
    spiked: bool = False

    def at(self, points: Array) -> Array:
        """[count], for [count, 2] points."""
        return _values(
            points, self.constant, self.heights, self.centres, self.precisions, self.spiked
        )

    @lru_cache(maxsize=1)  # noqa: B019  (the solver and then the estimator ask for the same)
    def integrate(self, mesh: Mesh) -> tuple[Array, Array]:
        """∫ f φ for each corner's hat function φ, [elements, 3]; and ∫ f², [elements]."""
        rates = np.linalg.eigvalsh(self.precisions)
        widths = 1 / rates if self.spiked else rates**-0.5
        reach = widths[:, 0] * (_NEGLIGIBLE if self.spiked else np.sqrt(2 * _NEGLIGIBLE))
        bumps = self.heights, self.centres, self.precisions, self.spiked
        return _integrate(
            mesh.corners,
            mesh.areas,
            mesh.side_squares,
            self.constant,
            *bumps,
            widths[:, 1].copy(),
            reach,
        )

    def nodal(self, mesh: Mesh) -> Array:
        """The right-hand side of linear elements, [vertices]."""
        return np.bincount(
            mesh.triangles.ravel(), self.integrate(mesh)[0].ravel(), len(mesh.points)
        )


@compiled
def _value(
    x: float,
    y: float,
    constant: float,
    heights: Array,
    centres: Array,
    precisions: Array,
    spiked: bool,
) -> float:
    total = constant
    for bump in range(len(heights)):
        dx, dy = x - centres[bump, 0], y - centres[bump, 1]
        px = precisions[bump, 0, 0] * dx + precisions[bump, 0, 1] * dy
        py = precisions[bump, 1, 0] * dx + precisions[bump, 1, 1] * dy
        exponent = abs(px) + abs(py) if spiked else 0.5 * (dx * px + dy * py)
        if exponent < _NEGLIGIBLE:
            total += heights[bump] * np.exp(-exponent)
    return total


@compiled
def _values(
    points: Array, constant: float, heights: Array, centres: Array, precisions: Array, spiked: bool
) -> Array:
    values = np.empty(len(points))
    for i in range(len(points)):
        values[i] = _value(
            points[i, 0], points[i, 1], constant, heights, centres, precisions, spiked
        )
    return values


@compiled
def _integrate(
    corners: Array,
    areas: Array,
    side_squares: Array,
    constant: float,
    heights: Array,
    centres: Array,
    precisions: Array,
    spiked: bool,
    widths: Array,
    reach: Array,
) -> tuple[Array, Array]:
    """Each element is cut into cells no wider than the bumps near it, with three points in each."""
    moments, squares = np.zeros((len(areas), 3)), np.zeros(len(areas))
    for element in range(len(areas)):
        x, y = corners[element, 0, 0], corners[element, 0, 1]
        ax, ay = corners[element, 1, 0] - x, corners[element, 1, 1] - y
        bx, by = corners[element, 2, 0] - x, corners[element, 2, 1] - y
        size = np.sqrt(
            max(side_squares[element, 0], side_squares[element, 1], side_squares[element, 2])
        )
        n = 1
        for bump in range(len(heights)):
            if (x - centres[bump, 0]) ** 2 + (y - centres[bump, 1]) ** 2 < (
                reach[bump] + size
            ) ** 2:
                n = max(n, min(int(np.ceil(size / widths[bump])), MAX_DIVISIONS))
        weight = areas[element] / (3 * n * n)
        for i in range(n):
            for j in range(2 * (n - i) - 1):  # a row's cells point up and down by turns
                for ds, dt in ((1 / 6, 1 / 6), (2 / 3, 1 / 6), (1 / 6, 2 / 3)):
                    s = (i + (1 - ds if j % 2 else ds)) / n
                    t = (j // 2 + (1 - dt if j % 2 else dt)) / n
                    f = _value(
                        x + s * ax + t * bx,
                        y + s * ay + t * by,
                        constant,
                        heights,
                        centres,
                        precisions,
                        spiked,
                    )
                    moments[element, 0] += weight * f * (1 - s - t)
                    moments[element, 1] += weight * f * s
                    moments[element, 2] += weight * f * t
                    squares[element] += weight * f * f
    return moments, squares
