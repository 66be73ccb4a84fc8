"""A user's mesh, checked, with its groups and what it says of its true shape."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from attrs import Factory, evolve, frozen

from marl_core import Array, UsageError
from marl_env_afem.io.abaqus_reading import read_abaqus
from marl_env_afem.io.content import SHAPES, CadModel, Content, Group, classes, flags
from marl_env_afem.io.gmsh_reading import is_gmsh, read_gmsh
from marl_env_afem.io.gmsh_writing import NODE_FLAGS
from marl_env_afem.io.meshio_formats import read_with_meshio
from marl_env_afem.mesh.checks import require_sound
from marl_env_afem.mesh.geometry import Hints
from marl_env_afem.mesh.simplices import EDGE_CORNERS, Mesh, as_mesh

MAX_FILE_BYTES = 500_000_000
MAX_ELEMENTS = 2_000_000


@frozen(kw_only=True, eq=False)
class MeshFile:
    """The mesh has no unused vertices or repeated cells. Its facets include every interface."""

    mesh: Mesh
    content: Content  # in the mesh's numbering: its cells, its facets, and any lesser elements
    hints: Hints
    saved_facets: Array = Factory(lambda: np.zeros(0, int))  # those that the file had as elements

    def _named(self, dimension: int) -> dict[str, Array]:
        return {g.name: g.members for g in self.content.groups if g.dimension == dimension}

    @property
    def regions(self) -> dict[str, Array]:
        """Elements, by name."""
        return self._named(self.mesh.dimension)

    @property
    def boundaries(self) -> dict[str, Array]:
        """Facets, by name."""
        return self._named(self.mesh.dimension - 1)

    @property
    def nodes(self) -> dict[str, Array]:
        """Vertices, by the name of a node set or of a group of points or, in a solid, of lines."""
        lesser = (g for g in self.content.groups if g.dimension < self.mesh.dimension - 1)
        elements = self.content.elements
        return self.content.node_sets | {
            g.name: np.unique(elements[g.dimension][g.members]) for g in lesser
        }


def read_mesh(source: Any) -> MeshFile:
    """From a file's path, a scikit-fem mesh, or one of ours, which keeps its facets and tags."""
    if isinstance(source, Mesh):
        return _of_mesh(source)
    if not isinstance(source, str | Path):
        return _checked("The mesh", _of_skfem(source))
    path = Path(source)
    if not path.is_file():
        raise UsageError(f"There is no file at {path}.")
    if not path.stat().st_size:
        raise UsageError(f"{path} can't be read as a mesh: it is empty.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"{path} is too large: the limit is {MAX_FILE_BYTES // 10**6} MB.")
    try:
        content = _load(path)
    except Exception as error:  # a damaged file fails in any way, in our readers as in meshio's
        reason = (
            str(error).rstrip(".")
            if isinstance(error, UsageError)
            else f"it is damaged ({error!r})"
        )
        raise UsageError(f"{path} can't be read as a mesh: {reason}.") from error
    return _checked(path, content)


def _load(path: Path) -> Content:
    if path.suffix.lower() == ".inp":
        return read_abaqus(path)
    if path.suffix.lower().startswith(".msh") and is_gmsh(data := path.read_bytes()):
        return read_gmsh(data)
    return read_with_meshio(path)


def _of_skfem(source: Any) -> Content:
    mesh = as_mesh(source)
    content = Content(points=mesh.points)
    content.set_elements([(mesh.dimension, mesh.cells, 0)])
    for name, elements in (source.subdomains or {}).items():
        content.groups.append(Group(name, mesh.dimension, np.asarray(elements)))
    for name, facets in (source.boundaries or {}).items():
        content.add_facets(name, source.facets.T[np.asarray(facets)])
    return content


def _of_mesh(mesh: Mesh) -> MeshFile:
    """A tag t is the group named t, with the number t + 1, since Gmsh has no group 0."""
    require_sound("The mesh", mesh)
    d, content = mesh.dimension, Content(points=mesh.points)
    content.set_elements([(d, mesh.cells, 0), (d - 1, mesh.facets, 0)])
    for dimension, tags in ((d, mesh.cell_tags), (d - 1, mesh.facet_tags)):
        for tag in np.unique(tags).tolist() if np.ptp(tags) else ():
            content.groups.append(Group(str(tag), dimension, np.flatnonzero(tags == tag), tag + 1))
    # Each side that `triangulate` tags is straight.
    sides = mesh.facet_tags + 1 if np.ptp(mesh.facet_tags) else mesh.facet_tags * 0
    return MeshFile(mesh=mesh, content=content, hints=Hints(entities=sides))


def _checked(source: object, raw: Content) -> MeshFile:
    d = raw.dimension
    if d < 2:
        raise UsageError(f"{source} has no triangles or tetrahedra.")
    if any(
        ((nodes < 0) | (nodes >= len(raw.points))).any()
        for nodes in (*raw.elements.values(), *raw.midnodes)
    ):
        raise UsageError(f"{source} has a cell with a vertex that the file doesn't define.")
    kept, cell_of = _distinct(raw.elements[d])  # Gmsh 2.2 repeats a cell for each of its groups
    if len(kept) > MAX_ELEMENTS:
        raise UsageError(f"{source} has {len(kept):,} {SHAPES[d]}; the limit is {MAX_ELEMENTS:,}.")
    used = np.unique(raw.elements[d])
    vertex_of = np.full(len(raw.points), -1)
    vertex_of[used] = np.arange(len(used))
    points = raw.points[used].astype(np.float64)
    bare = Mesh(
        _own_coordinates(source, points, d),
        vertex_of[raw.elements[d][kept]],
        np.zeros((0, d)),
        np.zeros(0),
    )
    require_sound(source, bare)

    content = evolve(
        raw,
        points=points,
        elements={d: bare.cells},
        entities={d: raw.entities[d][kept]},
        midnodes=[],
        groups=[],
    )
    content.groups = _merged(raw.groups, d, cell_of, content)
    given = vertex_of[raw.elements.get(d - 1, np.zeros((0, d), int))]
    faces = np.where((given >= 0).all(axis=1), bare.find_faces(given.clip(min=0)), -1)
    kinds = classes(
        len(bare), [content.entities[d], *(flags(len(bare), g.members) for g in content.groups)]
    )
    marked = (
        bare.on_boundary
        | (np.ptp(kinds[bare.face_cells], axis=1) > 0)
        | flags(len(bare.faces), faces[faces >= 0])
    )
    facet_of = np.where(faces >= 0, np.cumsum(marked)[faces] - 1, -1)
    facets = bare.faces[marked]
    facets[facet_of[faces >= 0]] = given[
        faces >= 0
    ]  # their direction gives an interface its normal
    content.elements[d - 1] = facets
    places = {d: cell_of, d - 1: facet_of}
    for dimension in (one for one in raw.elements if one < d - 1):
        places[dimension] = _add_lesser(content, bare, vertex_of[raw.elements[dimension]])
    for dimension in (one for one in places if one < d and one in content.elements):
        content.groups += _merged(raw.groups, dimension, places[dimension], content)
        own = raw.entities.get(dimension, np.zeros(0, int))
        content.entities[dimension] = _placed(
            own, places[dimension], len(content.elements[dimension])
        )
    content.dropped += [
        f"{(place < 0).sum():,} {SHAPES[dimension]} that lie off the {SHAPES[d]}"
        for dimension, place in places.items()
        if (place < 0).any()
    ]
    _take_data(content, raw, used, vertex_of, places)

    mesh = evolve(bare, facets=facets, facet_tags=np.arange(len(facets)))
    if raw.cad:
        content.entities[d - 1] = _inferred(raw.cad, used[facets], content.entities[d - 1])
    midnodes = _midnodes(raw, used[facets])
    content.dropped += ["the second-order nodes, which gave the shape"] * (midnodes is not None)
    hints = Hints(entities=content.entities[d - 1], from_cad=raw.cad is not None, midnodes=midnodes)
    return MeshFile(
        mesh=mesh, content=content, hints=hints, saved_facets=np.unique(facet_of[faces >= 0])
    )


def _own_coordinates(source: object, points: Array, d: int) -> Array:
    if not np.isfinite(points).all():
        raise UsageError(f"{source} has a coordinate that is not a finite number.")
    spans = np.ptp(points, axis=0)
    if spans[d:].any() and spans[2] > 1e-9 * spans.max() + 1e-14 * np.abs(points[:, 2]).max():
        raise UsageError(
            f"{source} has only triangles, and is not flat: z varies by {spans[2]:.3g}. Lay it in "
            "the xy-plane or, for a solid, mesh its volume; in Gmsh, that needs a Physical Volume."
        )
    return points[:, :d]


def _distinct(elements: Array) -> tuple[Array, Array]:
    """The first of each set of equal elements, in order; and which of those each element is."""
    ordered = np.sort(elements)
    order = np.lexsort(ordered.T)
    starts = np.append(True, np.diff(ordered[order], axis=0).any(axis=1))
    first = np.empty(len(order), int)
    first[order] = order[starts][np.cumsum(starts) - 1]
    kept = np.sort(order[starts])
    return kept, np.searchsorted(kept, first)


def _add_lesser(content: Content, mesh: Mesh, elements: Array) -> Array:
    """Points, and a solid's lines. It gives each one's new number, or -1 if it is off the mesh."""
    dimension, on_mesh = elements.shape[1] - 1, (elements >= 0).all(axis=1)
    if dimension:
        digits = [len(mesh.points), 1]
        on_mesh &= np.isin(
            np.sort(elements) @ digits, np.sort(mesh.cells[:, EDGE_CORNERS[3]]) @ digits
        )
    places = np.full(len(elements), -1)
    if on_mesh.any():
        kept, places[on_mesh] = _distinct(elements[on_mesh])
        content.elements[dimension] = elements[on_mesh][kept]
    return places


def _merged(groups: list[Group], dimension: int, places: Array, content: Content) -> list[Group]:
    """One for each name, in the new numbering. A number goes to a name with the same members."""
    by_name: dict[tuple[bool, str], list[Group]] = defaultdict(list)
    for group in (group for group in groups if group.dimension == dimension):
        by_name[not group.is_named, group.name].append(group)
    merged: list[Group] = []
    for (bare, name), parts in sorted(by_name.items(), key=lambda item: item[0][0]):
        members = np.setdiff1d(places[np.concatenate([part.members for part in parts])], [-1])
        number, *more = sorted({part.number for part in parts if part.number}) or (None,)
        content.dropped += [f"the number {other} of '{name}'" for other in more]
        twins = [g for g in merged if g.number is None and np.array_equal(g.members, members)]
        if bare and twins:
            twin = min(twins, key=lambda g: g.name != name)
            merged[merged.index(twin)] = evolve(twin, number=number)
        elif bare and (False, name) in by_name:
            content.dropped.append(f"the unnamed group {name}, since another has that name")
        elif members.size:
            merged.append(Group(name, dimension, members, number))
        else:
            content.dropped.append(f"the group '{name}', which has nothing on the mesh")
    free = {g.name for g in merged if g.name.isdecimal()} - {str(g.number) for g in merged} - {"0"}
    return [evolve(g, number=int(g.name)) if g.name in free and not g.number else g for g in merged]


def _placed(values: Array, places: Array, count: int) -> Array:
    """[count, ...]: zero but for each element's place. Of repeated ones, any that isn't zero."""
    placed = np.zeros((count, *values.shape[1:]), values.dtype)
    own = (places >= 0) & (values != 0).reshape(
        len(values), np.prod(values.shape[1:], dtype=int)
    ).any(axis=1)
    placed[places[own]] = values[own]
    return placed


def _take_data(
    content: Content, raw: Content, used: Array, vertex_of: Array, places: dict[int, Array]
) -> None:
    flagged = {key: values for key, values in raw.point_data.items() if key.startswith(NODE_FLAGS)}
    content.point_data = {
        key: values[used] for key, values in raw.point_data.items() if key not in flagged
    }
    node_sets = raw.node_sets | {
        key.removeprefix(NODE_FLAGS): np.flatnonzero(v) for key, v in flagged.items()
    }
    node_sets = {name: np.setdiff1d(vertex_of[nodes], [-1]) for name, nodes in node_sets.items()}
    content.node_sets = {name: nodes for name, nodes in node_sets.items() if nodes.size}
    content.dropped += [
        f"the node set '{name}', which has nothing on the mesh"
        for name in node_sets.keys() - content.node_sets.keys()
    ]
    loose = len(raw.points) - len(
        np.unique(np.concatenate([used, *(m[:, 2] for m in raw.midnodes)]))
    )
    content.dropped += [f"{loose:,} node{'s' * (loose > 1)} of no cell"] * (loose > 0)
    content.cell_data = {
        key: {
            dimension: _placed(
                by.get(dimension, by[raw.dimension][:0]),
                places[dimension][: len(by.get(dimension, ()))],
                len(elements),
            )
            for dimension, elements in content.elements.items()
        }
        for key, by in raw.cell_data.items()
    }


def _inferred(cad: CadModel, facets: Array, entities: Array) -> Array:
    """Gmsh leaves out the facets that are in no group, but says what each node lies on."""
    below = facets.shape[1] - 1
    holders: dict[tuple[int, int], set[int]] = defaultdict(set)

    def hold(dimension: int, tag: int, holder: int) -> None:
        holders[dimension, tag].add(holder)
        for bound in cad.bounds.get((dimension, tag), ()):
            hold(dimension - 1, bound, holder)

    for dimension, tag in cad.bounds:
        if dimension == below:
            hold(dimension, tag, tag)
    entities = entities.copy()
    for facet in np.flatnonzero(entities == 0).tolist():
        common = set.intersection(
            *(holders[d, tag] for d, tag in cad.node_entities[facets[facet]].tolist())
        )
        entities[facet] = common.pop() if len(common) == 1 else 0
    return entities


def _midnodes(raw: Content, facets: Array) -> Array | None:
    """[facets, edges of a facet, d]. An edge that has none gets its midpoint."""
    if not raw.midnodes:
        return None
    d, table, digits = facets.shape[1], np.concatenate(raw.midnodes), [len(raw.points), 1]
    keys, firsts = np.unique(np.sort(table[:, :2]) @ digits, return_index=True)
    ends = facets[:, None] if d == 2 else facets[:, EDGE_CORNERS[2]]
    wanted = np.sort(ends) @ digits
    found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    points = raw.points[:, :d].astype(np.float64)
    return np.where(
        (keys[found] == wanted)[..., None],
        points[table[firsts[found], 2]],
        points[ends].mean(axis=2),
    )
