"""Writing a refined mesh, with as many of its tags as the format can hold."""

import io
import logging
from contextlib import redirect_stderr
from pathlib import Path

import meshio
import numpy as np

from marl_core import Array, UsageError, creating, suggestion
from marl_env_afem.adapting import Adapted
from marl_env_afem.inheritance import inherit, side_lines
from marl_env_afem.mesh_reading import (
    DIMENSIONS,
    NODE_FLAGS,
    NUMBERED_TAGS,
    REGION_FLAGS,
    SIDE_BITS,
    MeshFile,
    flagged_sides,
    read_mesh,
)

log = logging.getLogger(__name__)

# Those that hold a mesh in one file. For .msh, meshio alone would choose ANSYS.
FORMATS = {
    ".msh": "gmsh22",
    ".vtu": "vtu",
    ".vtk": "vtk",
    ".mesh": "medit",
    ".inp": "abaqus",
    ".obj": "obj",
    ".off": "off",
    ".ply": "ply",
    ".stl": "stl",
}
_WITH_DATA = ("gmsh22", "vtu", "vtk")


def output_format(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise UsageError(
            f"Meshes can't be written as '{path.suffix}'. {suggestion(path.suffix, FORMATS)}"
        )
    return FORMATS[path.suffix.lower()]


def write_mesh(path: Path, source: MeshFile, adapted: Adapted) -> None:
    """It is read back, and names that it lacks are added as Gmsh groups or scikit-fem flags."""
    kind = output_format(path)
    output, elements = inherit(source, adapted, repeats=kind == "gmsh22")
    dropped = [] if kind in _WITH_DATA else [*output.cell_data, *output.point_data]
    if kind == "gmsh22" and len(output.cells) > 1:  # meshio could not read those back
        dropped = [key for key in output.cell_data if not key.startswith("gmsh:")]
        output.cell_data = {k: v for k, v in output.cell_data.items() if k not in dropped}
    # Tags are judged by what is read back, so only other data is named here.
    dropped = [
        k for k in dropped if k not in NUMBERED_TAGS and not k.startswith(("skfem:", "gmsh:"))
    ]
    dropped += source.original.field_data.keys() - output.field_data.keys()
    dropped += ["periodic links"] if source.original.gmsh_periodic else []
    with creating(path) as draft:
        lost = _write_and_compare(draft, output, source, adapted)
        if lost and kind in _WITH_DATA:
            for name in lost:
                (_add_physical if kind == "gmsh22" else _add_flags)(
                    output, elements, source, adapted, name
                )
                if name in output.point_sets:
                    flags = np.isin(np.arange(len(output.points)), output.point_sets[name])
                    output.point_data[NODE_FLAGS + name] = flags.astype(float)
            lost = _write_and_compare(draft, output, source, adapted)
    if lost or dropped:
        log.warning(
            "%s is written without: %s. A .vtu file holds the most.",
            path,
            ", ".join([*lost, *dropped]),
        )


def _add_flags(
    output: meshio.Mesh, elements: Array, source: MeshFile, adapted: Adapted, name: str
) -> None:
    mesh = adapted.solution.mesh
    others = [np.zeros(len(block), int) for block in output.cells[1:]]
    if name in source.boundaries:
        first_side = mesh.edge_elements[flagged_sides(mesh), 0] == np.arange(len(mesh))[:, None]
        bits = (np.isin(side_lines(mesh), source.boundaries[name]) & first_side) @ [1, 2, 4]
        output.cell_data[SIDE_BITS + name] = [bits[elements], *others]
    if name in source.regions:
        flags = np.isin(adapted.origin, source.regions[name]).astype(int)
        output.cell_data[REGION_FLAGS + name] = [flags[elements], *others]


def _add_physical(
    output: meshio.Mesh, elements: Array, source: MeshFile, adapted: Adapted, name: str
) -> None:
    """A cell has one tag in Gmsh 2.2, so one that is already in another group is repeated."""
    mesh = adapted.solution.mesh
    for key in ("gmsh:physical", "gmsh:geometrical"):
        output.cell_data.setdefault(key, [np.zeros(len(block), np.int32) for block in output.cells])
    tags = output.cell_data["gmsh:physical"]
    groups = {
        "line": mesh.lines[np.isin(mesh.line_tags, source.boundaries.get(name, []))],
        "triangle": output.cells[0].data[
            np.isin(adapted.origin[elements], source.regions.get(name, []))
        ],
    }
    for kind, cells in groups.items():
        if not len(cells):
            continue
        wanted = set(map(frozenset, cells.tolist()))
        own = [
            np.array([frozenset(cell) in wanted for cell in block.data.tolist()])
            for block in output.cells
        ]
        alike = np.concatenate(
            [part for part, block in zip(tags, output.cells, strict=True) if block.type == kind]
            or [[]]
        )
        held = np.concatenate([part[flags] for part, flags in zip(tags, own, strict=True)])
        named = [
            int(value[0]) for value in output.field_data.values() if value[1] == DIMENSIONS[kind]
        ]
        number = 1 + max(
            [int(part.max()) for part in tags]
            + [int(n) for n in (*source.boundaries, *source.regions) if n.isdigit()]
        )
        if name.isdigit() and int(name) not in alike:
            number = int(name)
        whole = len(held) == len(cells) and not np.ptp(held)
        if whole and (
            not held[0] or (held[0] not in named and (alike == held[0]).sum() == len(held))
        ):
            number = int(held[0]) or number
            for part, flags in zip(tags, own, strict=True):
                part[flags] = number
        else:
            output.cells.append(meshio.CellBlock(kind, cells.astype(np.int32)))
            for parts in output.cell_data.values():
                parts.append(np.full(len(cells), number, np.int32))
        output.field_data = {**output.field_data, name: np.array([number, DIMENSIONS[kind]])}


def _write_and_compare(
    draft: Path, output: meshio.Mesh, source: MeshFile, adapted: Adapted
) -> list[str]:
    """The names of the groups that did not survive."""
    kind, copy = output_format(draft), output.copy()
    options: dict[str, object] = {}
    if kind != "abaqus":
        copy.cell_sets, copy.point_sets = {}, {}
    elif copy.cells[-1].type == "vertex":  # their groups are node sets there
        copy.cells.pop()
        copy.cell_sets = {name: parts[:-1] for name, parts in copy.cell_sets.items()}
    if kind in ("obj", "off", "ply", "stl"):
        copy = meshio.Mesh(output.points, output.cells[:1])
    if kind == "gmsh22":  # meshio's text form spoils data arrays under NumPy 2
        options["binary"] = bool(copy.point_data) or any(
            not key.startswith("gmsh:") for key in copy.cell_data
        )
    try:
        with redirect_stderr(io.StringIO()):
            meshio.write(draft, copy, kind, **options)
        if kind == "abaqus":  # meshio would make the triangles rigid
            draft.write_bytes(draft.read_bytes().replace(b"TYPE=R3D3", b"TYPE=CPS3"))
        again = read_mesh(draft)
    except OSError:
        raise
    except Exception as error:
        raise UsageError(f"This mesh can't be written as {draft.suffix}: {error}") from error
    mesh = adapted.solution.mesh
    expected = [
        *((name, again.nodes, len(members)) for name, members in output.point_sets.items()),
        *(
            (name, again.boundaries, np.isin(mesh.line_tags, lines).sum())
            for name, lines in source.boundaries.items()
        ),
        *(
            (name, again.regions, np.isin(adapted.origin, elements).sum())
            for name, elements in source.regions.items()
        ),
    ]
    return [name for name, groups, count in expected if len(groups.get(name, ())) != count]
