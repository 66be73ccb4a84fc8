"""Handing each cell's and vertex's tags and data down to the refined mesh."""

from typing import Any

import meshio
import numpy as np

from marl_core import Array
from marl_env_afem.adapting import Adapted
from marl_env_afem.mesh import Mesh
from marl_env_afem.mesh_reading import NODE_FLAGS, NUMBERED_TAGS, SIDE_BITS, MeshFile, flagged_sides


def inherit(source: MeshFile, adapted: Adapted, *, repeats: bool) -> tuple[meshio.Mesh, Array]:
    """The file's content, and the element that each of its triangles is.

    Triangles come first and in one block, where readers such as scikit-fem's look for them.
    Only Gmsh wants the `repeats` of a cell that is in several groups.
    """
    original, mesh = source.original, adapted.solution.mesh
    vertices = np.arange(len(source.used))
    refined = {
        "triangle": (mesh.triangles, adapted.origin),
        "line": (mesh.lines, mesh.line_tags),
        "vertex": (vertices[:, None], vertices),
    }
    cells, picks = [], []
    for kind, (children, origin) in refined.items():
        blocks = [index for index, block in enumerate(original.cells) if block.type == kind]
        if blocks:
            member = np.concatenate([source.members[index] for index in blocks])
            starts = np.searchsorted(origin, member)
            counts = np.searchsorted(origin, member + 1) - starts
            if not repeats:
                counts *= np.isin(np.arange(len(member)), np.unique(member, return_index=True)[1])
            cell = np.arange(len(member)).repeat(counts)
            child = np.arange(len(cell)) + (starts + counts - np.cumsum(counts))[cell]
            data = children[child]
            if kind == "line":  # keep each line's direction, which gives an interface its normal
                given = np.concatenate([original.cells[index].data for index in blocks])
                data = np.where((given[:, :1] > given[:, 1:])[cell], data[:, ::-1], data)
            if len(cell):
                cells.append((kind, data.astype(np.int32)))
                picks.append((blocks, cell, child))

    def handed_down(parts: list[Array]) -> list[Array]:
        return [
            np.concatenate([parts[index] for index in blocks])[cell] for blocks, cell, _ in picks
        ]

    def as_flags(parts: list[Any]) -> list[Array]:
        padded: list[Any] = [*parts, *[None] * len(original.cells)]
        return [
            np.isin(np.arange(len(block)), [] if padded[i] is None else padded[i])
            for i, block in enumerate(original.cells)
        ]

    cell_data = {key: handed_down(parts) for key, parts in original.cell_data.items()}
    for key, parts in cell_data.items():
        if key.startswith(SIDE_BITS):
            parts[0] = _inherit_side_bits(source, adapted, parts[0], picks[0][2])
    # A group of vertex cells is single points, where a node set stands for the edges between.
    flagged = {key.removeprefix(NODE_FLAGS) for key in original.point_data}
    of_cells = source.nodes.keys() - original.point_sets.keys() - flagged
    output = meshio.Mesh(
        adapted.interpolate(original.points[source.used].astype(np.float64)),
        cells,
        point_data={
            key: adapted.spread(data[source.used].ravel(), source.mesh)
            if key in NUMBERED_TAGS
            else adapted.interpolate(data[source.used])
            for key, data in original.point_data.items()
            if key != "gmsh:dim_tags" and not key.startswith(NODE_FLAGS)
        },
        cell_data=cell_data,
        field_data={k: v for k, v in original.field_data.items() if np.shape(v) == (2,)},
        point_sets={
            name: members
            if name in of_cells
            else np.flatnonzero(adapted.spread(np.isin(vertices, members), source.mesh))
            for name, members in source.nodes.items()
        },
        cell_sets={
            name: [np.flatnonzero(flags) for flags in handed_down(as_flags(parts))]
            for name, parts in original.cell_sets.items()
            if not name.startswith("gmsh:")
        },
    )
    return output, picks[0][2]


def side_lines(mesh: Mesh) -> Array:
    """[elements, 3]: the line tag on each flagged side, or -1."""
    tags = np.full(len(mesh.edges), -1)
    tags[mesh.find_edges(mesh.lines)] = mesh.line_tags
    return np.asarray(tags[flagged_sides(mesh)])


def _inherit_side_bits(source: MeshFile, adapted: Adapted, bits: Array, elements: Array) -> Array:
    """A side is flagged if it lies on a flagged side of the element that it came from."""
    flagged = (bits.ravel().astype(int)[:, None] & [1, 2, 4]) != 0
    old = np.where(flagged, side_lines(source.mesh)[adapted.origin[elements]], -2)
    new = side_lines(adapted.solution.mesh)[elements]
    return np.asarray((new[:, :, None] == old[:, None]).any(axis=2) @ [1, 2, 4])
