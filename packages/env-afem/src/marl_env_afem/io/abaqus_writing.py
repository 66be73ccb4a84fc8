"""A mesh that Abaqus and CalculiX can include.

It has only cells, since a line or a face would be a beam or a shell there. A boundary is a node set
and a surface of the same name.
"""

import re
from pathlib import Path
from typing import TextIO

import numpy as np

from marl_core import Array
from marl_env_afem.io.abaqus_reading import FACES
from marl_env_afem.io.content import Content, Group
from marl_env_afem.io.text import write_rows
from marl_env_afem.mesh.simplices import Mesh

_LONGEST_NAME = 70  # CalculiX takes 80, and adds to some
_NUMBER = "%.14g"  # CalculiX reads 20 characters of each
_PER_LINE = 10


def write_abaqus(path: Path, content: Content) -> list[str]:
    """It gives what the format could not hold."""
    top, cells = content.dimension, content.elements[content.dimension]
    names = _legal_names([*(group.name for group in content.groups), *content.node_sets])
    node_sets = dict(content.node_sets)
    for group in (group for group in content.groups if group.dimension < top):
        nodes = content.elements[group.dimension][group.members]
        node_sets[group.name] = np.union1d(node_sets.get(group.name, nodes), nodes)
    taken = {name.upper() for name in names.values()}
    mesh = Mesh(content.points[:, :top], cells, np.zeros((0, top)), np.zeros(0))
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"** {content.remark}\n" * bool(content.remark))
        file.write("*NODE" + ", NSET=Nall" * ("NALL" not in taken) + "\n")
        write_rows(
            file,
            "%d" + f", {_NUMBER}" * content.points.shape[1],
            1 + np.arange(len(content.points)),
            content.points,
        )
        file.write(
            f"*ELEMENT, TYPE={content.element_type}" + ", ELSET=Eall" * ("EALL" not in taken) + "\n"
        )
        write_rows(file, "%d" + ", %d" * (top + 1), 1 + np.arange(len(cells)), 1 + cells)
        for name, nodes in node_sets.items():
            _write_set(file, f"*NSET, NSET={names[name]}", nodes)
        for group in content.groups:
            if group.dimension == top:
                _write_set(file, f"*ELSET, ELSET={names[group.name]}", group.members)
            elif group.dimension == top - 1:
                file.write(f"*SURFACE, NAME={names[group.name]}, TYPE=ELEMENT\n")
                write_rows(file, "%d, S%d", *_sides(mesh, content, group))
    return [
        *(f"the name '{old}', which became {new}" for old, new in names.items() if old != new),
        *(
            f"the number {g.number} of '{g.name}'"
            for g in content.groups
            if g.number and g.is_named
        ),
        *(f"the data '{name}'" for name in (*content.point_data, *content.cell_data)),
    ]


def _legal_names(names: list[str]) -> dict[str, str]:
    """A name starts with a letter, has no spaces, dots or commas, and is the same in any case."""
    legal: dict[str, str] = {}
    for name in dict.fromkeys(names):
        stem = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_LONGEST_NAME]
        stem = stem if stem[0].isalpha() else f"G{stem}"
        taken = {other.upper() for other in legal.values()}
        choices = (stem, *(f"{stem}_{count}" for count in range(2, len(names) + 2)))
        legal[name] = next(choice for choice in choices if choice.upper() not in taken)
    return legal


def _write_set(file: TextIO, heading: str, members: Array) -> None:
    file.write(f"{heading}\n")
    labels = list(map(str, (members + 1).tolist()))
    file.writelines(
        ", ".join(labels[at : at + _PER_LINE]) + "\n" for at in range(0, len(labels), _PER_LINE)
    )


def _sides(mesh: Mesh, content: Content, group: Group) -> tuple[Array, Array]:
    """Each facet's element and side, both counted from 1.

    Of the two elements at an interface, it is the one that the facet's normal points out of.
    """
    d, facets = mesh.dimension, content.elements[group.dimension][group.members]
    pairs = mesh.face_cells[mesh.find_faces(facets)]
    corners = mesh.points[facets]
    arms = [
        *(corners[:, k] - corners[:, 0] for k in range(1, d)),
        mesh.centroids[pairs[:, 0]] - corners[:, 0],
    ]
    behind = np.linalg.det(np.stack(arms, axis=1)) * (-1) ** d > 0
    cells = np.where(behind, pairs[:, 0], pairs[:, 1])
    same = np.sort(mesh.cells[cells][:, FACES[d]]) == np.sort(facets)[:, None]
    return cells + 1, same.all(axis=2).argmax(axis=1) + 1
