"""Matrices and boundary terms of linear elements. Values by tag have NaN where none is given."""

from typing import Any

import numpy as np
from scipy.sparse import bsr_array, coo_array, csr_array

from marl_core import Array
from marl_env_afem.compiling import compiled
from marl_env_afem.mesh.simplices import Mesh


def by_cell(mesh: Mesh, by_tag: Array | float) -> Array:
    """[elements], from one number or from one for each cell tag."""
    return (
        np.full(len(mesh), by_tag) if np.ndim(by_tag) == 0 else np.asarray(by_tag)[mesh.cell_tags]
    )


def diffusion_matrix(mesh: Mesh, conductivity: Array, capacity: Array) -> Any:
    """∫ k ∇u·∇v + c u v, as CSR. The coefficients are [elements]."""
    values, *pattern = _assemble(*_arguments(mesh, conductivity, capacity), 1)
    return csr_array((values.ravel(), *pattern), (len(mesh.points),) * 2)


def elasticity_matrix(mesh: Mesh, lame: Array, shear: Array) -> Any:
    """∫ λ div u div v + 2μ ε(u):ε(v), with a block for each pair of vertices."""
    size = mesh.points.size
    return bsr_array(_assemble(*_arguments(mesh, lame, shear), mesh.dimension), (size, size))


def facet_mass(mesh: Mesh, weights: Array) -> Any:
    """∫ w u v over the facets, for [facets] weights."""
    d, used = mesh.dimension, np.flatnonzero(weights)
    local = (weights * mesh.facet_areas)[used, None, None] * (1 + np.eye(d)) / (d * (d + 1))
    rows = np.broadcast_to(mesh.facets[used, :, None], local.shape)
    size = len(mesh.points)
    return coo_array((local.ravel(), (rows.ravel(), rows.mT.ravel())), (size, size)).tocsr()


def facet_load(mesh: Mesh, values: Array) -> Array:
    """∫ g φ, [vertices, components], for g constant on each facet: [facets, components]."""
    d = mesh.dimension
    shares = (values * mesh.facet_areas[:, None] / d).repeat(d, axis=0)
    return _sums(mesh.facets.ravel(), shares, len(mesh.points))


def tractions(mesh: Mesh, by_tag: Array | None, pressure: Array | None) -> Array:
    """[facets, d], from [tags, d] vectors and [tags] pressures, which push on the surface."""
    total = np.zeros(mesh.facets.shape) if by_tag is None else by_tag[mesh.facet_tags]
    if pressure is None:
        return total
    return np.asarray(
        total - (pressure[mesh.facet_tags] / mesh.facet_areas)[:, None] * mesh.facet_normals
    )


def given_values(nodes: Array, values: Array, count: int) -> Array:
    """[count, components], from [facets, k] nodes and [facets, k or 1, components] values.

    Where different values meet, a node takes their mean.
    """
    values = np.broadcast_to(values, (*nodes.shape, values.shape[2])).reshape(nodes.size, -1)
    counts = _sums(nodes.ravel(), ~np.isnan(values), count)
    return np.asarray(
        _sums(nodes.ravel(), np.nan_to_num(values), count) / np.where(counts, counts, np.nan)
    )


def vertex_values(mesh: Mesh, by_tag: Array) -> Array:
    """[vertices, components], from [tags, components]."""
    return given_values(mesh.facets, by_tag[mesh.facet_tags, None], len(mesh.points))


def _sums(index: Array, columns: Array, count: int) -> Array:
    return np.column_stack([np.bincount(index, column, count) for column in columns.T])


def _arguments(mesh: Mesh, first: Array, second: Array) -> tuple[Array, int, Array, Array, Array]:
    return mesh.cells, len(mesh.points), mesh.hats, mesh.volumes * first, mesh.volumes * second


@compiled
def _assemble(
    cells: Array, vertices: int, hats: Array, first: Array, second: Array, block: int
) -> tuple[Array, Array, Array]:
    """Row by row, straight into the sparse pattern, so that no element's matrix is ever stored."""
    corners, d = cells.shape[1], hats.shape[2]
    starts = np.zeros(vertices + 1, np.int64)
    starts[1:] = np.cumsum(np.bincount(cells.ravel()))
    around, filled = np.empty(cells.size, np.int64), starts[:-1].copy()
    for place, vertex in enumerate(cells.ravel()):
        around[filled[vertex]] = place
        filled[vertex] += 1

    columns, rows = np.empty(cells.size * d + vertices, np.int32), np.zeros(vertices + 1, np.int32)
    slot, count = np.full(vertices, -1), 0
    for vertex in range(vertices):
        for place in around[starts[vertex] : starts[vertex + 1]]:
            for j in range(corners):
                other = cells[place // corners, j]
                if slot[other] != vertex:
                    slot[other], at, count = vertex, count, count + 1
                    while at > rows[vertex] and columns[at - 1] > other:
                        columns[at], at = columns[at - 1], at - 1
                    columns[at] = other
        rows[vertex + 1] = count

    values = np.zeros((count, block, block))
    for vertex in range(vertices):
        for at in range(rows[vertex], rows[vertex + 1]):
            slot[columns[at]] = at
        for place in around[starts[vertex] : starts[vertex + 1]]:
            cell, i = place // corners, place % corners
            for j in range(corners):
                at, product = slot[cells[cell, j]], 0.0
                for axis in range(d):
                    product += hats[cell, i, axis] * hats[cell, j, axis]
                if block == 1:
                    mass = (1 + (i == j)) / (corners * (corners + 1))
                    values[at, 0, 0] += first[cell] * product + second[cell] * mass
                    continue
                for p in range(d):
                    values[at, p, p] += second[cell] * product
                    for q in range(d):
                        values[at, p, q] += first[cell] * hats[cell, i, p] * hats[cell, j, q]
                        values[at, p, q] += second[cell] * hats[cell, i, q] * hats[cell, j, p]
    return values, columns[:count].copy(), rows
