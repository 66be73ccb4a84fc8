"""Surfaces through points. Each gives the distances of [count, 3] points, and unit normals."""

from typing import Protocol

import numpy as np
from attrs import frozen
from scipy.optimize import least_squares
from scipy.spatial import KDTree

from marl_core import Array

_FITS = 1e-4  # of the radius: how near every point must lie to a sphere or a cylinder
_FEWEST_ON_TORUS = 8  # points; it has seven unknowns
_NEIGHBOURS = 16  # that a local quadric is fitted to
_BLENDED = 6  # local quadrics at a point
_NORMAL_WEIGHT = 0.02  # of the facets' normals, which settle only what the points leave open


class Surface(Protocol):
    @property
    def shape(self) -> str: ...

    def distances(self, points: Array) -> tuple[Array, Array]: ...


@frozen(eq=False)
class Round:
    """A cylinder about an axis or, where that is zero, a sphere."""

    centre: Array
    axis: Array
    radius: float

    @property
    def shape(self) -> str:
        return f"a {'cylinder' if self.axis.any() else 'sphere'} of radius {self.radius:.4g}"

    def distances(self, points: Array) -> tuple[Array, Array]:
        arms = points - self.centre
        arms = arms - np.outer(arms @ self.axis, self.axis)
        lengths = np.linalg.norm(arms, axis=1)
        return lengths - self.radius, arms / np.maximum(lengths, 1e-300)[:, None]


def fit_round(points: Array, facet_normals: Array) -> Round | None:
    """A cylinder is tried first, because its two rims alone also lie on a sphere."""
    _, directions = np.linalg.eigh(facet_normals.T @ facet_normals)
    sample = points[:: len(points) // 500 + 1]

    def tilted(tilt: Array) -> Round:
        axis = directions @ [1, *tilt]
        return _round_about(sample, axis / np.linalg.norm(axis))

    size = np.ptp(points, axis=0).max()
    tilt = least_squares(lambda t: tilted(t).distances(sample)[0] / size, [0, 0], gtol=1e-14).x
    for surface, unknowns in ((tilted(tilt), 5), (_round_about(points, np.zeros(3)), 4)):
        misfit = np.abs(surface.distances(points)[0]).max()
        if len(points) > unknowns and misfit <= _FITS * min(surface.radius, size):
            return surface
    return None


def _round_about(points: Array, axis: Array) -> Round:
    """|x − c|² = r² is linear in c and r² − |c|²."""
    mean, size = points.mean(axis=0), np.ptp(points, axis=0).max()
    x = (points - mean) / size
    x = x - np.outer(x @ axis, axis)
    system = np.column_stack([2 * x, np.ones(len(x))])
    *centre, rest = np.linalg.lstsq(system, np.square(x).sum(axis=1), rcond=1e-10)[0]
    return Round(
        mean + size * np.array(centre), axis, size * np.sqrt(rest + np.dot(centre, centre))
    )


@frozen(eq=False)
class Torus:
    """A fillet round a shaft or a bore is part of one."""

    centre: Array
    axis: Array
    major: float
    radius: float

    @property
    def shape(self) -> str:
        return f"a torus of radii {self.major:.4g} and {self.radius:.4g}"

    def distances(self, points: Array) -> tuple[Array, Array]:
        outward = Round(self.centre, self.axis, 0.0).distances(points)[1]
        arms = points - self.centre - self.major * outward
        lengths = np.linalg.norm(arms, axis=1)
        return lengths - self.radius, arms / np.maximum(lengths, 1e-300)[:, None]


def fit_torus(points: Array, centres: Array, facet_normals: Array) -> Torus | None:
    """`centres` are the facets'. The axis is searched for from several first guesses."""
    mean, size = points.mean(axis=0), np.ptp(points, axis=0).max()
    sample = points[:: len(points) // 200 + 1]
    # Every normal of a surface of revolution meets its axis (Pottmann and Randrup, 1998).
    moments = np.cross((centres - mean) / size, facet_normals)
    rest = moments - facet_normals @ np.linalg.lstsq(facet_normals, moments)[0]
    guesses = np.hstack(
        [np.linalg.eigh(rest.T @ rest)[1], np.linalg.svd(sample - mean, False)[2].T]
    )
    for guess in guesses.T if len(points) > _FEWEST_ON_TORUS else ():
        torus = _torus_near(sample, guess)
        misfit = np.abs(torus.distances(points)[0]).max()
        if torus.radius < 5 * size and misfit <= _FITS * min(torus.radius, size):
            return torus
    return None


def _torus_near(points: Array, guess: Array) -> Torus:
    across, size = np.linalg.svd(guess[None])[2][1:], np.ptp(points, axis=0).max()
    middle = _round_about(points, guess).centre

    def moved(step: Array) -> Torus:
        axis = guess + step[:2] @ across
        return _torus_about(points, middle + size * step[2:] @ across, axis / np.linalg.norm(axis))

    def misfits(step: Array) -> Array:
        return np.asarray(moved(step).distances(points)[0] / size)

    return moved(least_squares(misfits, np.zeros(4), gtol=1e-14, max_nfev=25).x)


def _torus_about(points: Array, origin: Array, axis: Array) -> Torus:
    """Its section is the circle through the points' distances from the axis and heights on it."""
    spans, heights = Round(origin, axis, 0.0).distances(points)[0], (points - origin) @ axis
    section = _round_about(np.column_stack([spans, heights, 0 * spans]), np.eye(3)[2])
    return Torus(origin + section.centre[1] * axis, axis, section.centre[0], section.radius)


class Blended:
    """A quadric fitted around each point. They are blended by Franke and Little's weights.

    It passes through the points, and is near exact for cones and ellipsoids.
    """

    shape = "a smooth surface"

    def __init__(self, points: Array, normals: Array, centres: Array, facet_normals: Array) -> None:
        """`normals` are rough ones at the points, and `centres` are the facets'."""
        self._points, self._normals, self._tree = points, normals, KDTree(points)
        distances, near = self._tree.query(points, min(_NEIGHBOURS + 1, len(points)))
        self._sizes = distances[:, 1:].mean(axis=1)
        arms = (points[near] - points[:, None]) / self._sizes[:, None, None]
        # The far wall of a thin part is near, but faces the other way.
        weights = (np.einsum("pkd,pd->pk", normals[near], normals) > -0.2) / (
            0.1 + np.square(arms).sum(axis=2)
        )
        rows = [_monomials(arms)[0] * weights[..., None]]

        facets = KDTree(centres).query(points, [*range(1, min(8, len(centres)) + 1)])[1]
        slopes = _monomials((centres[facets] - points[:, None]) / self._sizes[:, None, None])[1]
        facing = _NORMAL_WEIGHT * (np.einsum("pkd,pd->pk", facet_normals[facets], normals) > 0)
        along = np.cross(facet_normals[facets][:, :, None], slopes) * facing[..., None, None]
        rows.append(along.swapaxes(2, 3).reshape(len(points), -1, 9))

        # Least squares, with the gradient at the point held to 1 along its rough normal.
        system = np.concatenate(rows, axis=1)
        gram = system.mT @ system + 1e-7 * np.eye(9)
        held = np.pad(normals, ((0, 0), (0, 6)))
        coefficients = np.linalg.solve(gram, held[..., None])[..., 0]
        self._coefficients = coefficients / np.linalg.norm(coefficients[:, :3], axis=1)[:, None]

    def distances(self, points: Array) -> tuple[Array, Array]:
        gaps, near = self._tree.query(points, min(_BLENDED + 1, len(self._points)))
        gaps = gaps / self._sizes[near[:, :1]] + 1e-9
        weights = (1 / gaps - 1 / gaps[:, -1:]) ** 2 + 1e-300
        weights *= np.einsum("pkd,pd->pk", self._normals[near], self._normals[near[:, 0]]) > -0.2
        sizes = self._sizes[near]
        terms, slopes = _monomials((points[:, None] - self._points[near]) / sizes[..., None])
        values = np.einsum("pkm,pkm,pk->p", terms, self._coefficients[near], weights * sizes)
        gradients = np.einsum("pkmd,pkm,pk->pd", slopes, self._coefficients[near], weights)
        lengths = np.linalg.norm(gradients, axis=1)
        return values / lengths, gradients / lengths[:, None]


def _monomials(x: Array) -> tuple[Array, Array]:
    """The nine of degree one and two, [..., 9], and their gradients, [..., 9, 3]."""
    i, j = np.triu_indices(3)
    unit = np.eye(3)
    squares = x[..., i, None] * unit[j] + x[..., j, None] * unit[i]
    slopes = np.concatenate([np.broadcast_to(unit, (*x.shape, 3)), squares], axis=-2)
    return np.concatenate([x, x[..., i] * x[..., j]], axis=-1), slopes
