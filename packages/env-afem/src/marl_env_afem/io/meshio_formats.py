"""The formats that meshio reads and writes for us: VTK, XDMF, Medit, and surfaces."""

import io
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout
from itertools import combinations
from pathlib import Path
from typing import Any

import meshio
import numpy as np

from marl_core import Array, UsageError
from marl_env_afem.io.content import Content, Group, flags, unsupported
from marl_env_afem.io.gmsh_writing import NODE_FLAGS
from marl_env_afem.mesh.simplices import Mesh

_KINDS = ("vertex", "line", "triangle", "tetra")
_DIMENSIONS = {kind: d for d, kind in enumerate(_KINDS)} | {
    "line3": 1,
    "triangle6": 2,
    "tetra10": 3,
}
_SIDE_BITS = "skfem:b:"  # scikit-fem keeps a boundary as bits of a cell's sides
_REGION_FLAGS = "skfem:s:"
_SKFEM_SIDES = {2: [(0, 1), (1, 2), (0, 2)], 3: list(combinations(range(4), 3))}
_NUMBERED_TAGS = ("gmsh:physical", "medit:ref", "su2:tag", "cell_tags", "CellEntityIds")
_ENTITIES = "gmsh:geometrical"
_COMMENTS = {
    "medit": "# {}",
    "obj": "# {}",
    "off": "# {}",
    "ply": "comment {}",
    "vtu": "<!-- {} -->",
    "xdmf": "<!-- {} -->",
}


def read_with_meshio(path: Path) -> Content:
    if _is_cut_short(path):
        raise UsageError("it ends within its header")
    said = io.StringIO()
    try:
        with redirect_stdout(said), redirect_stderr(said):
            mesh = meshio.read(path)
    except SystemExit as error:  # meshio prints its reason, and exits
        raise UsageError(" ".join(said.getvalue().split())) from error
    content = _content(mesh)
    content.dropped += [f"what meshio warns of: {' '.join(said.getvalue().split())}"] * bool(
        said.getvalue().strip()
    )
    return content


def _is_cut_short(path: Path) -> bool:
    """meshio would wait forever for the rest of these formats' headers."""
    with path.open("rb") as file:
        start = file.read(1_000_000)
    if path.suffix.lower() == ".off":
        return sum(line.strip()[:1] not in b"#" for line in start.splitlines()) < 2
    return path.suffix.lower() == ".ply" and b"end_header" not in start


def _content(mesh: meshio.Mesh) -> Content:
    full = {index: block for index, block in enumerate(mesh.cells) if len(block)}
    if other := {block.type for block in full.values()} - _DIMENSIONS.keys():
        raise unsupported(" and ".join(sorted(other)))
    entities = mesh.cell_data.pop(_ENTITIES, [0] * len(mesh.cells))
    content = Content(
        points=mesh.points, node_sets={k: np.asarray(v, int) for k, v in mesh.point_sets.items()}
    )
    dimensions = {index: _DIMENSIONS[block.type] for index, block in full.items()}
    blocks = [
        (dimensions[i], block.data, np.ravel(entities[i]).astype(int)) for i, block in full.items()
    ]
    numbers = dict(zip(full, content.set_elements(blocks), strict=True))

    for name, parts in mesh.cell_sets.items():
        members = defaultdict(list)
        for index in (
            i
            for i in full
            if i < len(parts) and parts[i] is not None and not name.startswith("gmsh:")
        ):
            members[dimensions[index]].append(numbers[index][np.asarray(parts[index], int)])
        content.groups += [
            Group(name, dimension, np.concatenate(own)) for dimension, own in members.items()
        ]
    for key, parts in mesh.cell_data.items():
        content.cell_data[key] = {
            dimension: np.concatenate([parts[i] for i in full if dimensions[i] == dimension])
            for dimension in content.elements
        }
    content.point_data = {k: v for k, v in mesh.point_data.items() if k != "gmsh:dim_tags"}
    names = {(int(v[1]), int(v[0])): k for k, v in mesh.field_data.items() if np.shape(v) == (2,)}
    content.dropped += [f"the field data '{k}'" for k in mesh.field_data if k not in names.values()]
    _take_tags(content, names)
    _take_flags(content)
    return content


def _take_tags(content: Content, names: dict[tuple[int, int], str]) -> None:
    """Numbered tags become groups, and those of vertices become node sets."""
    for key in _NUMBERED_TAGS:
        for dimension, values in content.cell_data.pop(key, {}).items():
            for tag in np.unique(values[values > 0]).astype(int).tolist():
                members = np.flatnonzero(values == tag)
                content.groups.append(
                    Group(names.get((dimension, tag), str(tag)), dimension, members, tag)
                )
        values = content.point_data.pop(key, np.zeros(1))
        for tag in np.unique(values[values > 0]).astype(int).tolist() if np.ptp(values) else ():
            content.node_sets[str(tag)] = np.flatnonzero(values == tag)


def _take_flags(content: Content) -> None:
    top = content.dimension
    for key in [key for key in content.cell_data if key.startswith((_REGION_FLAGS, _SIDE_BITS))]:
        values, name = content.cell_data.pop(key)[top].ravel().astype(int), key[len(_SIDE_BITS) :]
        if key.startswith(_REGION_FLAGS):
            content.groups.append(Group(name, top, np.flatnonzero(values)))
        else:
            flagged = values[:, None] >> np.arange(top + 1) & 1
            content.add_facets(name, _skfem_sides(content.elements[top])[flagged > 0])


def _skfem_sides(cells: Array) -> Array:
    """[elements, d + 1, d], in the order of scikit-fem's bits. It sorts a triangle's corners."""
    d = cells.shape[1] - 1
    return (np.sort(cells) if d == 2 else cells)[:, np.array(_SKFEM_SIDES[d])]


def write_with_meshio(path: Path, content: Content, kind: str) -> list[str]:
    """It gives what the format could not hold."""
    top = content.dimension
    if kind in ("vtu", "vtk", "xdmf"):
        mesh, dropped = _with_data(content, mixed=kind != "xdmf")
    elif kind == "medit":
        mesh, dropped = _with_references(content)
    else:
        mesh = meshio.Mesh(
            _in_space(content.points), [("triangle", content.elements[top].astype(np.int32))]
        )
        names = dict.fromkeys([*(group.name for group in content.groups), *content.node_sets])
        dropped = [*(f"the group '{name}'" for name in names), *_data_names(content)]
    if kind == "vtk":  # its names end at a space
        for data in (mesh.point_data, mesh.cell_data):
            for name in [name for name in data if " " in name]:
                data[name.replace(" ", "_")] = data.pop(name)
                dropped.append(f"the spaces in the name '{name}'")
    with redirect_stderr(io.StringIO()):
        meshio.write(path, mesh, kind, **({"data_format": "XML"} if kind == "xdmf" else {}))
    if content.remark:
        dropped += _add_remark(path, kind, content.remark)
    return dropped


def _data_names(content: Content) -> list[str]:
    return [f"the data '{name}'" for name in (*content.point_data, *content.cell_data)]


def _in_space(vectors: Array) -> Array:
    return np.pad(vectors, ((0, 0), (0, 3 - vectors.shape[1])))


def _numbers(
    content: Content, groups: list[Group], dimensions: list[int]
) -> tuple[list[Array], list[Group]]:
    """One group's number for each element; and the groups that those don't show whole."""
    columns = {
        dimension: np.zeros(len(content.elements[dimension]), np.int32) for dimension in dimensions
    }
    hidden = []
    for group in sorted((group for group in groups if group.number), key=lambda g: len(g.members)):
        if group.dimension in columns and not columns[group.dimension][group.members].any():
            columns[group.dimension][group.members] = group.number or 0
        else:
            hidden.append(group)
    return list(columns.values()), hidden


def _with_data(content: Content, *, mixed: bool) -> tuple[meshio.Mesh, list[str]]:
    """Names become scikit-fem's flags. Without `mixed` it has only cells, as XDMF wants."""
    top, cells, count = content.dimension, content.elements[content.dimension], len(content.points)
    dimensions = sorted(content.elements, reverse=True) if mixed else [top]
    numbers, hidden = _numbers(content, content.groups, dimensions)
    cell_data: dict[str, list[Any]] = {
        key: [by[d] for d in dimensions] for key, by in content.cell_data.items()
    }
    if any(column.any() for column in numbers):
        cell_data[_NUMBERED_TAGS[0]] = numbers
    if any(content.entities[d].any() for d in dimensions):
        cell_data[_ENTITIES] = [content.entities[d].astype(np.int32) for d in dimensions]
    node_sets, others = (
        dict(content.node_sets),
        [np.zeros(len(content.elements[d]), int) for d in dimensions[1:]],
    )
    mesh = Mesh(content.points[:, :top], cells, np.zeros((0, top)), np.zeros(0))
    side_faces = mesh.find_faces(_skfem_sides(cells).reshape(-1, top)).reshape(cells.shape)
    firsts = mesh.face_cells[side_faces, 0] == np.arange(len(cells))[:, None]
    for group in content.groups:
        corners = content.elements[group.dimension][group.members]
        if group.dimension == top:
            cell_data[_REGION_FLAGS + group.name] = [
                flags(len(cells), group.members).astype(int),
                *others,
            ]
        elif group.dimension == top - 1:
            flagged = flags(len(mesh.faces), mesh.find_faces(corners))[side_faces] & firsts
            cell_data[_SIDE_BITS + group.name] = [flagged @ 2 ** np.arange(top + 1), *others]
        else:
            node_sets[group.name] = np.unique(corners)
    point_data = content.point_data | {
        NODE_FLAGS + k: flags(count, v).astype(float) for k, v in node_sets.items()
    }
    blocks = [(_KINDS[d], content.elements[d]) for d in dimensions]
    points = _in_space(content.points) if mixed else content.points
    dropped = [f"the number {group.number} of '{group.name}'" for group in hidden if group.is_named]
    return meshio.Mesh(points, blocks, point_data, cell_data), dropped


def _with_references(content: Content) -> tuple[meshio.Mesh, list[str]]:
    """Medit has one number for each element and vertex, and no names."""
    dimensions, groups = (
        [d for d in sorted(content.elements, reverse=True) if d],
        content.number_groups(),
    )
    numbers, hidden = _numbers(content, groups, dimensions)
    dropped = [f"the group '{group.name}'" for group in hidden]
    dropped += [
        f"the name '{g.name}', which became {g.number}"
        for g in groups
        if g.is_named and g not in hidden
    ]
    references = np.zeros(len(content.points), int)
    for name, nodes in content.node_sets.items():
        if name.isdecimal():
            references[nodes] = int(name)
        else:
            dropped.append(f"the group '{name}'")
    blocks = [(_KINDS[d], content.elements[d]) for d in dimensions]
    mesh = meshio.Mesh(content.points, blocks, {"medit:ref": references}, {"medit:ref": numbers})
    return mesh, [*dropped, *_data_names(content)]


def _add_remark(path: Path, kind: str, remark: str) -> list[str]:
    """As a comment where the format has them. The second line of a legacy VTK file is its title."""
    if kind not in (*_COMMENTS, "vtk"):
        return [f"the remark: {remark}"]
    data = path.read_bytes()
    if kind in ("vtu", "xdmf"):
        path.write_bytes(data + f"\n{_COMMENTS[kind].format(remark)}\n".encode())
        return []
    first, second, rest = data.split(b"\n", 2)
    lines = (
        [remark.encode()] if kind == "vtk" else [second, _COMMENTS[kind].format(remark).encode()]
    )
    path.write_bytes(b"\n".join([first, *lines, rest]))
    return []
