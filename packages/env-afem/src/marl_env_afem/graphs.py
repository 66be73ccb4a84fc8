"""A solution as the table that a policy sees: a row for each element, and edges between them."""

from typing import Literal

import numpy as np

from marl_core import Array, Observation
from marl_env_afem.estimators import Solution

FeatureSet = Literal["improved", "paper"]

# The first columns of the improved set, each a natural logarithm.
RESIDUAL, RECOVERY, AREA = range(3)
_FLOOR = 1e-12


def graph(
    solution: Solution,
    kind: FeatureSet,
    *,
    scale: Array,
    price: float,
    progress: float,
    running: bool = True,
) -> Observation:
    """`scale` is the first mesh's `error_scale`, `price` is λ, and `progress` runs from 0 to 1.

    Elements that share a side are joined both ways, and each is joined to itself.
    """
    mesh = solution.mesh
    rows = np.arange(len(mesh))
    senders = np.column_stack([rows, mesh.neighbours]).ravel()
    receivers = rows.repeat(4)
    real = senders != receivers
    real[::4] = True
    senders, receivers = senders[real], receivers[real]
    offsets = mesh.centroids.take(senders, axis=0) - mesh.centroids.take(receivers, axis=0)
    distances = np.hypot(offsets[:, 0], offsets[:, 1])
    if kind == "improved":
        columns, distances = (
            _improved(solution, scale, price),
            distances / np.sqrt(mesh.areas)[receivers],
        )
    else:
        columns = _paper(solution, price)
    return Observation(
        features=np.column_stack([*columns, np.full(len(mesh), progress)]).astype(np.float32),
        copy=np.zeros(len(mesh), np.int64),
        active=np.ones(len(mesh), bool),
        running=np.array([running]),
        edges=np.column_stack([senders, receivers]).astype(np.int32),
        edge_features=distances[:, None].astype(np.float32),
    )


def _corner_moments(solution: Solution) -> tuple[Array, Array]:
    a, b, c = (solution.fields.take(corner, axis=0) for corner in solution.mesh.triangles.T)
    mean = (a + b + c) / 3
    return mean, np.sqrt(((a - mean) ** 2 + (b - mean) ** 2 + (c - mean) ** 2) / 3)


def _paper(solution: Solution, price: float) -> list[Array]:
    mesh, load = solution.mesh, solution.problem.forcing()
    own = [load.at(mesh.centroids)] if load else []
    return [
        mesh.areas,
        np.full(len(mesh), price),
        *_corner_moments(solution),
        *own,
        solution.problem.features(mesh.centroids),
    ]


def _improved(solution: Solution, scale: Array, price: float) -> list[Array]:
    """Logarithms, free of units: a Poisson problem looks the same at any size and amplitude."""
    mesh = solution.mesh
    weights = np.array(solution.problem.weights) / scale**2

    def log_root(squares: Array) -> Array:
        return np.asarray(0.5 * np.log((squares * weights).sum(axis=1) + _FLOOR))

    residual = log_root(solution.residual)
    own = solution.problem.features(mesh.centroids)
    return [
        residual,
        log_root(solution.recovery),
        np.log(mesh.areas / mesh.areas.mean()),
        np.full(len(mesh), np.log(price)),
        (residual - np.log(price)).clip(-4, 4),  # what a split is worth, near enough to decide
        log_root(solution.load_terms[0]),
        log_root(solution.load_terms[1]),
        np.log(mesh.side_squares.max(axis=1) / mesh.areas),
        (mesh.neighbours == np.arange(len(mesh))[:, None]).sum(axis=1),
        np.log(_corner_moments(solution)[1] / scale + 1e-6),
        np.arcsinh(100 * own),  # a logarithm that also takes zero and negative values
    ]
