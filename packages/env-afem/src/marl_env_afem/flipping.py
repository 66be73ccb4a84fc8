"""Edge flips, which mend the thin triangles that closing a refinement leaves."""

import numpy as np
from attrs import evolve

from marl_core import Array
from marl_env_afem.mesh import Mesh

_PASSES = 6


def flipped(mesh: Mesh, origin: Array) -> Mesh:
    """Nearer to Delaunay. Only edges within one `origin` flip, so every tag still holds."""
    for _ in range(_PASSES):
        # An edge is flipped if the two angles that face it sum to more than π.
        following = mesh.sides.take([1, 2, 0], axis=1)
        cotangents = -(following * mesh.sides.take([2, 0, 1], axis=1)).sum(axis=2) / (
            2 * mesh.areas[:, None]
        )
        merit = np.bincount(mesh.side_edges.ravel(), cotangents.ravel())
        first, second = mesh.edge_elements.T
        merit[mesh.on_boundary | (origin[first] != origin[second])] = 0
        side = merit[mesh.side_edges].argmin(axis=1)
        worst = mesh.side_edges[np.arange(len(mesh)), side]
        edges = np.flatnonzero(
            (merit < -1e-6)
            & (worst[mesh.edge_elements] == np.arange(len(merit))[:, None]).all(axis=1)
        )
        if not edges.size:
            break
        one, other, triangles = first[edges], second[edges], mesh.triangles.copy()
        a, b, c = (triangles[one, (side[one] + turn) % 3] for turn in range(3))
        d = triangles[other, (side[other] + 2) % 3]
        triangles[one], triangles[other] = np.column_stack([a, d, c]), np.column_stack([d, b, c])
        mesh = evolve(mesh, triangles=triangles)
    return mesh
