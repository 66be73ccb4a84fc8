"""The parts of the residual and the recovery estimators, for linear elements. All are squared."""

import math

import numpy as np

from marl_core import Array
from marl_env_afem.compiling import compiled
from marl_env_afem.mesh.simplices import Mesh
from marl_env_afem.pde.problem import Balance


def flux_jumps(mesh: Mesh, balance: Balance) -> Array:
    """[elements, components]: h ‖J‖² / k over each side, shared between its two elements.

    J is the jump of the normal flux or, on a facet, its misfit with what is applied there. Across
    two materials, k is the larger modulus.
    """
    applied = balance.facet_flux * mesh.facet_areas[:, None]
    spread = balance.facet_variance * mesh.facet_areas**2
    flux = np.ascontiguousarray(balance.flux)
    topology = mesh.side_faces, mesh.face_cells, mesh.facet_faces
    return _flux_jumps(*topology, mesh.hats, mesh.volumes, flux, balance.modulus, applied, spread)


def source_terms(mesh: Mesh, balance: Balance) -> Array:
    """[elements]: h² ‖f‖² / k, where h is the side of the cube whose corner has that volume."""
    d = mesh.dimension
    return np.asarray(
        (math.factorial(d) * mesh.volumes) ** (2 / d) * balance.source_squares / balance.modulus
    )


def recovery_errors(mesh: Mesh, strain: Array) -> Array:
    """[elements]: Zienkiewicz and Zhu's ‖s* − s‖², for [elements, any] constant values s.

    s* is linear between the means of s around each vertex. Each material has its own means,
    because the true s jumps between materials.
    """
    nodes = mesh.cells
    if np.ptp(mesh.cell_tags):
        keys = nodes * (mesh.cell_tags.max() + 1) + mesh.cell_tags[:, None]
        nodes = np.unique(keys, return_inverse=True)[1].reshape(nodes.shape)
    return _recovery_errors(nodes, mesh.volumes, np.ascontiguousarray(strain))


@compiled
def _flux_jumps(
    side_faces: Array,
    face_cells: Array,
    facet_faces: Array,
    hats: Array,
    volumes: Array,
    flux: Array,
    modulus: Array,
    applied: Array,
    spread: Array,
) -> Array:
    (count, components, d), corners = flux.shape, side_faces.shape[1]
    jumps, areas = np.zeros((len(face_cells), components)), np.empty(len(face_cells))
    for cell in range(count):
        for side in range(corners):
            face, square = side_faces[cell, side], 0.0
            for axis in range(d):
                normal = -d * volumes[cell] * hats[cell, side - 1, axis]
                square += normal**2
                for c in range(components):
                    jumps[face, c] += flux[cell, c, axis] * normal
            areas[face] = np.sqrt(square)
    squares = jumps**2
    for facet, face in enumerate(facet_faces):
        for c in range(components):
            misfit = (jumps[face, c] - applied[facet, c]) ** 2 + spread[facet]
            squares[face, c] = 0.0 if np.isnan(applied[facet, c]) else misfit
    totals = np.zeros((count, components))
    for face in range(len(face_cells)):
        first, second = face_cells[face, 0], face_cells[face, 1]
        # The jumps hold the face's area, so h ‖J‖² is their square times h / area.
        weight = (
            0.5 / max(modulus[first], modulus[second]) / (1 if d == 2 else np.sqrt(areas[face]))
        )
        for c in range(components):
            totals[first, c] += weight * squares[face, c]
            totals[second, c] += weight * squares[face, c]
    return totals


@compiled
def _recovery_errors(nodes: Array, volumes: Array, values: Array) -> Array:
    corners, columns = nodes.shape[1], values.shape[1]
    means, weights = np.zeros((nodes.max() + 1, columns)), np.zeros(nodes.max() + 1)
    for cell in range(len(nodes)):
        for node in nodes[cell]:
            weights[node] += volumes[cell]
            for column in range(columns):
                means[node, column] += volumes[cell] * values[cell, column]
    errors = np.zeros(len(nodes))
    for cell in range(len(nodes)):
        for column in range(columns):
            total = 0.0
            for node in nodes[cell]:
                gap = means[node, column] / weights[node] - values[cell, column]
                errors[cell], total = errors[cell] + gap**2, total + gap
            errors[cell] += total**2
    return np.asarray(errors * volumes / (corners * (corners + 1)))
