"""Handing a file's groups and data down to the refined mesh."""

from collections.abc import Set

import numpy as np
from attrs import evolve

from marl_core import Array
from marl_env_afem.io.content import Content, classes, flags
from marl_env_afem.io.reading import MeshFile
from marl_env_afem.mesh.nesting import Refinement


def cell_labels(file: MeshFile) -> Array:
    """[elements]: equal for those that the file doesn't tell apart, and that may trade area."""
    d, count, content = file.mesh.dimension, len(file.mesh), file.content
    regions = [flags(count, members) for members in file.regions.values()]
    return classes(
        count, [content.entities[d], *regions, *(by[d] for by in content.cell_data.values())]
    )


def ties_values_to_vertices(file: MeshFile) -> bool:
    """Whether moving an inner vertex would falsify the file's point data or a node set."""
    count = len(file.mesh.points)
    inner = ~flags(count, file.mesh.facets)
    partial = (nodes for nodes in file.content.node_sets.values() if len(nodes) < count)
    return bool(file.content.point_data) or any(inner[nodes].any() for nodes in partial)


def inherited(
    file: MeshFile, refinement: Refinement, results: dict[str, Array], boundaries: Set[str]
) -> Content:
    """The refined file's content, with `results`, each [elements, ...], among its cell data.

    A facet shows its element's results. All cells turn the same way, as solvers expect.
    `boundaries` are the names that the problem gives a condition.
    """
    old, mesh, d = file.content, refinement.mesh, file.mesh.dimension
    cells = np.where(
        mesh.signed_volumes[:, None] > 0, mesh.cells, mesh.cells[:, [1, 0, *range(2, d + 1)]]
    )
    wanted = np.concatenate([file.saved_facets, *file.boundaries.values()])
    facets = np.flatnonzero(flags(len(file.mesh.facets), wanted)[refinement.facet_parent])
    elements, parents = {d: cells}, {d: refinement.parent}
    if facets.size:
        elements[d - 1], parents[d - 1] = mesh.facets[facets], refinement.facet_parent[facets]
    if d == 3 and 1 in old.elements:
        elements[1], parents[1] = refinement.split_lines(old.elements[1])
    if 0 in old.elements:
        elements[0], parents[0] = old.elements[0], np.arange(len(old.elements[0]))

    a_cell = np.zeros(len(mesh.points), int)  # at each vertex
    a_cell[mesh.cells] = np.arange(len(mesh))[:, None]
    owners = {dimension: a_cell[own[:, 0]] for dimension, own in elements.items()}
    owners |= {d: np.arange(len(mesh))} | (
        {d - 1: mesh.facet_sides[0][facets]} if facets.size else {}
    )
    cell_data = {
        key: {k: by[k][parent] for k, parent in parents.items()}
        for key, by in old.cell_data.items()
    }
    cell_data |= {
        key: {k: values[owner] for k, owner in owners.items()} for key, values in results.items()
    }
    return Content(
        points=np.column_stack([mesh.points, np.tile(old.points[0, d:], (len(mesh.points), 1))]),
        elements=elements,
        entities={
            dimension: old.entities[dimension][parent] for dimension, parent in parents.items()
        },
        groups=[
            evolve(
                g,
                members=np.flatnonzero(
                    flags(len(old.elements[g.dimension]), g.members)[parents[g.dimension]]
                ),
            )
            for g in old.groups
        ],
        node_sets={
            name: _node_set(file, refinement, nodes, name in boundaries)
            for name, nodes in old.node_sets.items()
        },
        point_data={
            key: refinement.interpolate(values)
            if values.dtype.kind == "f"
            else values[refinement.nearest_old()]
            for key, values in old.point_data.items()
        },
        cell_data=cell_data,
        element_type=old.element_type,
    )


def _node_set(file: MeshFile, refinement: Refinement, nodes: Array, is_boundary: bool) -> Array:
    """A new vertex joins where both ends of its edge are in.

    A set on the facets stays on them, unless it is every node and is used as no boundary.
    """
    member = flags(len(file.mesh.points), nodes)
    joined = refinement.interpolate(member) == 1
    if (is_boundary or not member.all()) and flags(len(member), file.mesh.facets)[nodes].all():
        joined &= flags(len(joined), refinement.mesh.facets)
    return np.flatnonzero(joined)
