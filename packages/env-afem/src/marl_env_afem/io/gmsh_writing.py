"""Gmsh's format 4.1, as text. In it an element can be in several groups, and is written once."""

from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from marl_core import Array
from marl_env_afem.io.content import SHAPES, Content, Group, classes, flags
from marl_env_afem.io.text import write_rows

NODE_FLAGS = "nodes:"
_TYPES = (15, 1, 2, 4)  # by dimension


class _Entity(NamedTuple):
    dimension: int
    tag: int
    physicals: list[int]
    elements: Array


def write_gmsh(path: Path, content: Content) -> list[str]:
    """It gives what the format could not hold."""
    points = np.pad(content.points, ((0, 0), (0, 3 - content.points.shape[1])))
    groups = _groups(content)
    entities = [
        one
        for dimension in sorted(content.elements)
        for one in _entities(content, dimension, groups)
    ]
    named = [group for group in groups if group.is_named]
    point_data = content.point_data | {
        NODE_FLAGS + name: flags(len(points), nodes) for name, nodes in content.node_sets.items()
    }
    dropped = [f"the quotes in the name '{group.name}'" for group in named if '"' in group.name]
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("$MeshFormat\n4.1 0 8\n$EndMeshFormat\n")
        if content.remark:
            file.write(f"$Comments\n{content.remark}\n$EndComments\n")
        if named:
            lines = "".join(f'{g.dimension} {g.number} "{_quotable(g.name)}"\n' for g in named)
            file.write(f"$PhysicalNames\n{len(named)}\n{lines}$EndPhysicalNames\n")
        _write_mesh(file, content, points, entities)
        for name, values in point_data.items():
            dropped += _write_view(file, "NodeData", name, values)
        for name, by_dimension in content.cell_data.items():
            values = np.concatenate([by_dimension[one.dimension][one.elements] for one in entities])
            dropped += _write_view(file, "ElementData", name, values)
    return dropped


def _quotable(name: str) -> str:
    return " ".join(name.replace('"', "'").splitlines())


def _groups(content: Content) -> list[Group]:
    """With one for any cells that have none, since Gmsh would drop them when it saves."""
    top, groups = content.dimension, content.number_groups()
    grouped = [group.members for group in groups if group.dimension == top]
    rest = np.setdiff1d(np.arange(len(content.elements[top])), np.concatenate([[], *grouped]))
    if not (groups and rest.size):
        return groups
    name = f"other {SHAPES[top]}" if grouped else SHAPES[top]
    return [*groups, Group(name, top, rest, 1 + max(group.number or 0 for group in groups))]


def _entities(content: Content, dimension: int, groups: list[Group]) -> list[_Entity]:
    """Elements of one entity and the same groups. An entity keeps its tag where it can."""
    count, own = len(content.elements[dimension]), [g for g in groups if g.dimension == dimension]
    membership, tags = [flags(count, group.members) for group in own], content.entities[dimension]
    kind = classes(count, [tags, *membership] if dimension else [np.arange(count)])
    order, entities, used = np.argsort(kind, kind="stable"), [], {0}
    for elements in np.split(order, np.flatnonzero(np.diff(kind[order])) + 1):
        physicals = [
            g.number or 0 for g, member in zip(own, membership, strict=True) if member[elements[0]]
        ]
        tag = int(tags[elements[0]])
        tag = max(*used, int(tags.max())) + 1 if tag in used else tag
        used.add(tag)
        if physicals or not groups:  # meshio, and so scikit-fem, fails on a mixture
            entities.append(_Entity(dimension, tag, physicals, elements))
    return entities


def _write_mesh(file: TextIO, content: Content, points: Array, entities: list[_Entity]) -> None:
    counts = np.bincount([entity.dimension for entity in entities], minlength=4)
    file.write(f"$Entities\n{' '.join(map(str, counts))}\n")
    for dimension, tag, physicals, elements in entities:
        own = points[np.unique(content.elements[dimension][elements])]
        box = [*own.min(axis=0), *own.max(axis=0)] if dimension else own[0]
        words = [tag, *map(float, box), len(physicals), *physicals, *[0][:dimension]]
        file.write(" ".join(map(str, words)) + "\n")
    count, last = len(points), entities[-1]
    file.write(
        f"$EndEntities\n$Nodes\n1 {count} 1 {count}\n{last.dimension} {last.tag} 0 {count}\n"
    )
    write_rows(file, "%d", np.arange(1, count + 1))
    write_rows(file, "%r %r %r", points)
    total, first = sum(len(entity.elements) for entity in entities), 1
    file.write(f"$EndNodes\n$Elements\n{len(entities)} {total} 1 {total}\n")
    for dimension, tag, _, elements in entities:
        file.write(f"{dimension} {tag} {_TYPES[dimension]} {len(elements)}\n")
        labels, first = first + np.arange(len(elements)), first + len(elements)
        write_rows(
            file, "%d" + " %d" * (dimension + 1), labels, 1 + content.elements[dimension][elements]
        )
    file.write("$EndElements\n")


def _write_view(file: TextIO, section: str, name: str, values: Array) -> list[str]:
    """A view has 1, 3 or 9 components, so others are padded with zeros."""
    columns = values.reshape(len(values), -1).astype(float)
    width = next((size for size in (1, 3, 9) if size >= columns.shape[1]), None)
    if width is None:
        return [f"the data '{name}', which has over nine components"]
    file.write(f'${section}\n1\n"{_quotable(name)}"\n1\n0\n3\n0\n{width}\n{len(values)}\n')
    padded = np.pad(columns, ((0, 0), (0, width - columns.shape[1])))
    write_rows(file, "%d" + " %r" * width, np.arange(1, len(values) + 1), padded)
    file.write(f"$End{section}\n")
    return []
