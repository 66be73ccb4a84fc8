"""A solution as the table that a policy sees: a row for each element, and edges between them."""

from typing import Literal

import numpy as np

from marl_core import Array, Observation
from marl_env_afem.error.indicators import Indicators
from marl_env_afem.pde.problem import Solution

FeatureSet = Literal["improved", "paper"]

# The first columns of the improved set, each a natural logarithm.
RESIDUAL, RECOVERY, AREA = range(3)
_FLOOR = 1e-12


def graph(
    indicators: Indicators,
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
    mesh = indicators.solution.mesh
    rows, links = np.arange(len(mesh)), mesh.dimension + 2
    senders = np.column_stack([rows, mesh.neighbours]).ravel()
    receivers = rows.repeat(links)
    real = senders != receivers
    real[::links] = True
    senders, receivers = senders[real], receivers[real]
    offsets = mesh.centroids.take(senders, axis=0) - mesh.centroids.take(receivers, axis=0)
    distances = np.sqrt(np.einsum("ed,ed->e", offsets, offsets))
    if kind == "improved":
        columns, distances = (
            _improved(indicators, scale, price),
            distances / (mesh.volumes ** (1 / mesh.dimension))[receivers],
        )
    else:
        columns = _paper(indicators.solution, price)
    return Observation(
        features=np.column_stack([*columns, np.full(len(mesh), progress)]).astype(np.float32),
        copy=np.zeros(len(mesh), np.int64),
        active=np.ones(len(mesh), bool),
        running=np.array([running]),
        edges=np.column_stack([senders, receivers]).astype(np.int32),
        edge_features=distances[:, None].astype(np.float32),
    )


def _corner_moments(solution: Solution) -> tuple[Array, Array]:
    corners = [solution.fields.take(corner, axis=0) for corner in solution.mesh.cells.T]
    mean = solution.mesh.cell_means(solution.fields)
    return mean, np.sqrt(sum((corner - mean) ** 2 for corner in corners) / len(corners))


def _paper(solution: Solution, price: float) -> list[Array]:
    mesh, load = solution.mesh, solution.problem.forcing()
    own = [load.at_centroids(mesh)] if load else []
    return [
        mesh.volumes,
        np.full(len(mesh), price),
        *_corner_moments(solution),
        *own,
        solution.problem.features(mesh.centroids),
    ]


def _improved(indicators: Indicators, scale: Array, price: float) -> list[Array]:
    """Logarithms, free of units: a Poisson problem looks the same at any size and amplitude."""
    solution, mesh = indicators.solution, indicators.solution.mesh
    weights = np.array(solution.problem.weights) / scale**2

    def log_root(squares: Array) -> Array:
        return np.asarray(0.5 * np.log((squares * weights).sum(axis=1) + _FLOOR))

    residual = log_root(indicators.residual)
    own = solution.problem.features(mesh.centroids)
    return [
        residual,
        log_root(indicators.recovery),
        np.log(mesh.volumes / mesh.volumes.mean()),
        np.full(len(mesh), np.log(price)),
        (residual - np.log(price)).clip(-4, 4),  # what a split is worth, near enough to decide
        log_root(indicators.load_terms[0]),
        log_root(indicators.load_terms[1]),
        np.log(mesh.edge_squares.max(axis=1) / mesh.volumes ** (2 / mesh.dimension)),
        (mesh.neighbours == np.arange(len(mesh))[:, None]).sum(axis=1),
        np.log(_corner_moments(solution)[1] / scale + 1e-6),
        np.arcsinh(100 * own),  # a logarithm that also takes zero and negative values
    ]
