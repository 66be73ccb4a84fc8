"""A user's mesh file, checked, with its named groups."""

import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import meshio
import numpy as np
from attrs import evolve, frozen

from marl_core import Array, UsageError
from marl_env_afem.mesh import Mesh
from marl_env_afem.mesh_checks import plane_points, require_sound

MAX_FILE_BYTES = 500_000_000
MAX_ELEMENTS = 1_000_000
DIMENSIONS = {"vertex": 0, "line": 1, "triangle": 2}
SIDE_BITS = "skfem:b:"  # scikit-fem keeps a boundary as bits of a triangle's sides
REGION_FLAGS = "skfem:s:"
NODE_FLAGS = "nodes:"
NUMBERED_TAGS = ("gmsh:physical", "medit:ref", "su2:tag", "cell_tags", "CellEntityIds")


@frozen(kw_only=True, eq=False)
class MeshFile:
    """`mesh.line_tags` numbers the lines, so a refined line knows which it came from."""

    original: meshio.Mesh
    mesh: Mesh  # without unused vertices or repeated cells
    used: Array  # [vertices]: each vertex's number in the file
    members: list[Array]  # for each of the file's blocks, each cell's element, line or vertex
    boundaries: dict[str, Array]  # lines, by name
    regions: dict[str, Array]  # elements, by name
    nodes: dict[str, Array]  # vertices, by name


def read_mesh(path: Path) -> MeshFile:
    original = _load(path)
    blocks = original.cells
    if other := {block.type for block in blocks} - DIMENSIONS.keys():
        raise UsageError(
            f"{path} has {' and '.join(sorted(other))} cells. Only straight three-node "
            "triangles in a plane can be refined; mesh it again with those."
        )
    if not any(block.type == "triangle" for block in blocks):
        raise UsageError(f"{path} has no triangles.")
    if any(((b.data < 0) | (b.data >= len(original.points))).any() for b in blocks):
        raise UsageError(f"{path} has a cell with a vertex that the file doesn't define.")
    cells = np.concatenate([b.data for b in blocks if b.type == "triangle"]).astype(np.int64)
    if len(cells) > MAX_ELEMENTS:
        raise UsageError(f"{path} has {len(cells):,} triangles; the limit is {MAX_ELEMENTS:,}.")

    used = np.unique(cells)
    number = np.full(len(original.points), -1)
    number[used] = np.arange(len(used))
    # Gmsh repeats a cell for each group that it is in.
    _, firsts, sorted_element = np.unique(
        np.sort(cells), axis=0, return_index=True, return_inverse=True
    )
    kept = np.sort(firsts)
    element = np.searchsorted(kept, np.asarray(firsts))[sorted_element.ravel()]
    points = plane_points(path, original.points[used])
    bare = Mesh(points, number[cells[kept]], np.zeros((0, 2), int), np.zeros(0, int))
    require_sound(path, bare)

    members = []
    for block in blocks:
        if block.type == "triangle":
            members.append(element[: len(block)])
            element = element[len(block) :]
        else:
            members.append(_locate(bare, number[block.data]))
    nodes, edge_groups, regions = _groups(original, bare, members, number)
    marked = [m[m >= 0] for m, block in zip(members, blocks, strict=True) if block.type == "line"]
    edges = np.unique(
        np.concatenate([np.flatnonzero(bare.on_boundary), *marked, *edge_groups.values()])
    )
    return MeshFile(
        original=original,
        mesh=evolve(bare, lines=bare.edges[edges], line_tags=np.arange(len(edges))),
        used=used,
        members=[
            np.where(m >= 0, np.searchsorted(edges, m), -1) if block.type == "line" else m
            for m, block in zip(members, blocks, strict=True)
        ],
        boundaries={name: np.searchsorted(edges, group) for name, group in edge_groups.items()},
        regions=regions,
        nodes=nodes,
    )


def flagged_sides(mesh: Mesh) -> Array:
    """[elements, 3]: the edges that scikit-fem's three bits stand for."""
    pairs = np.sort(mesh.triangles)[:, [[0, 1], [1, 2], [0, 2]]]
    return mesh.find_edges(pairs.reshape(-1, 2)).reshape(-1, 3)


def _load(path: Path) -> meshio.Mesh:
    if not path.is_file():
        raise UsageError(f"There is no file at {path}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"{path} is too large: the limit is {MAX_FILE_BYTES // 10**6} MB.")
    if _is_cut_short(path):
        raise UsageError(f"{path} can't be read as a mesh: it ends within its header.")
    said = io.StringIO()
    try:
        with redirect_stdout(said), redirect_stderr(said):
            mesh = meshio.read(path)
    except (Exception, SystemExit) as error:  # meshio prints its reason, and exits
        reason = " ".join(said.getvalue().split()) if isinstance(error, SystemExit) else repr(error)
        raise UsageError(f"{path} can't be read as a mesh: {reason}") from error
    full = [index for index, block in enumerate(mesh.cells) if len(block)]
    mesh.cells = [mesh.cells[index] for index in full]
    for by_block in (mesh.cell_data, mesh.cell_sets):
        by_block |= {
            key: [parts[i] for i in full if i < len(parts)] for key, parts in by_block.items()
        }
    return mesh


def _is_cut_short(path: Path) -> bool:
    """meshio would wait forever for the rest of these formats' headers."""
    with path.open("rb") as file:
        start = file.read(1_000_000)
    if path.suffix.lower() == ".off":
        return sum(line.strip()[:1] not in b"#" for line in start.splitlines()) < 2
    return path.suffix.lower() == ".ply" and b"end_header" not in start


def _locate(mesh: Mesh, cells: Array) -> Array:
    """Each vertex cell's vertex, or line cell's edge; -1 for one that lies off the triangles."""
    if cells.shape[1] == 1:
        return cells[:, 0]
    return np.where((cells >= 0).all(axis=1), mesh.find_edges(cells), -1)


def _groups(
    original: meshio.Mesh, mesh: Mesh, members: list[Array], number: Array
) -> list[dict[str, Array]]:
    """Named vertices, edges and elements. A numbered tag without a name is known by its number."""
    found: dict[int, dict[str, list[Array]]] = {0: {}, 1: {}, 2: {}}
    for name, vertices in original.point_sets.items():
        found[0][name] = [number[np.asarray(vertices, int)]]
    for key, flags in original.point_data.items():
        if key.startswith(NODE_FLAGS):
            found[0][key.removeprefix(NODE_FLAGS)] = [number[flags.ravel() != 0]]
    names = {
        (int(v[0]), int(v[1])): name
        for name, v in original.field_data.items()
        if np.shape(v) == (2,)
    }
    sets = {
        name: parts for name, parts in original.cell_sets.items() if not name.startswith("gmsh:")
    }
    for index, (block, member) in enumerate(zip(original.cells, members, strict=True)):
        dimension = DIMENSIONS[block.type]
        own = found[dimension]
        for name, parts in sets.items():
            if index < len(parts) and parts[index] is not None:
                own.setdefault(name, []).append(member[np.asarray(parts[index], int)])
        for key, parts in original.cell_data.items():
            values = np.asarray(parts[index]).ravel()
            if key in NUMBERED_TAGS:
                for tag in np.unique(values[values != 0]).astype(int).tolist():
                    own.setdefault(names.get((tag, dimension), str(tag)), []).append(
                        member[values == tag]
                    )
            elif key.startswith(REGION_FLAGS) and dimension == 2:
                own.setdefault(key.removeprefix(REGION_FLAGS), []).append(member[values != 0])
            elif key.startswith(SIDE_BITS) and dimension == 2:
                bits = (values.astype(int)[:, None] & [1, 2, 4]) != 0
                found[1].setdefault(key.removeprefix(SIDE_BITS), []).append(
                    flagged_sides(mesh)[member][bits]
                )

    def joined(groups: dict[str, list[Array]]) -> dict[str, Array]:
        every = {name: np.setdiff1d(np.concatenate(parts), [-1]) for name, parts in groups.items()}
        named = [group.tobytes() for name, group in every.items() if not name.isdigit()]
        return {
            name: group
            for name, group in every.items()
            if group.size and not (name.isdigit() and group.tobytes() in named)
        }

    return [joined(groups) for groups in found.values()]
