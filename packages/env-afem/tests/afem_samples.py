"""What several of the tests use."""

from pathlib import Path

import attrs
import meshio
import numpy as np
import skfem
from skfem.helpers import dot, grad

from marl_env_afem import FormProblem, refine_file, triangulate
from marl_env_afem.io.reading import read_mesh
from marl_env_afem.pde.diffusion import Heat, Poisson
from marl_env_afem.pde.forms import basis_of
from marl_env_afem.pde.loads import Load

MESHES = Path(__file__).with_name("meshes")
SMALL = {"reference_refinements": 3, "horizon": 3, "cache": False}


OUTLINE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)


def assert_conforming(mesh):
    """A hanging vertex would leave a face with one element that is no facet."""
    assert np.bincount(mesh.side_faces.ravel()).max() <= 2
    assert sorted(mesh.find_faces(mesh.facets)) == np.flatnonzero(mesh.on_boundary).tolist()


L_SHAPE = triangulate([[[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]]], 0.2)


def save(path, points=L_SHAPE.points, triangles=L_SHAPE.triangles, more=()):
    """An L with the boundaries `bottom` and `left`, and the regions `lower` and `upper`."""
    tagged = np.isin(L_SHAPE.facet_tags, [0, 5])
    cells = [("line", L_SHAPE.facets[tagged]), ("triangle", triangles), *more]
    regions = 3 + (
        L_SHAPE.points[np.minimum(triangles, len(L_SHAPE.points) - 1), 1].mean(axis=1) > 1
    )
    tags = [
        1 + L_SHAPE.facet_tags[tagged] // 5,
        regions,
        *(np.zeros(len(data), int) for _, data in more),
    ]
    names = {"bottom": [1, 1], "left": [2, 1], "lower": [3, 2], "upper": [4, 2]}
    mesh = meshio.Mesh(
        points, cells, cell_data={"gmsh:physical": tags, "gmsh:geometrical": tags}, field_data=names
    )
    meshio.write(path, mesh, "gmsh22", binary=False)
    return path


def measures(path):
    """The area of each region and the length of each boundary."""
    file = read_mesh(path)
    mesh = file.mesh
    lengths = mesh.facet_areas
    found = {name: mesh.volumes[elements].sum() for name, elements in file.regions.items()}
    return (
        found
        | {name: lengths[lines].sum() for name, lines in file.boundaries.items()}
        | {"*": lengths.sum()}
    )


SQUARE = triangulate([OUTLINE], 0.1)  # tags: bottom, right, top, left


NAN = np.nan


def wave(x, y):
    return np.sin(np.pi * x) * np.sin(np.pi * y)


@attrs.frozen(kw_only=True, eq=False)
class WaveLoad(Load):
    factor: float

    def nodal(self, mesh):
        return skfem.LinearForm(lambda v, w: self.factor * wave(*w.x) * v).assemble(basis_of(mesh))


# Implicit Euler takes a wave to a multiple of itself, so only the error in space remains.
_GROWTH = 1 / (1 + 0.1 * 0.2 * 2 * np.pi**2)


MANUFACTURED = {
    "poisson": (
        Poisson(mesh=SQUARE, load=WaveLoad(factor=2 * np.pi**2), dirichlet=np.zeros(4)),
        wave,
    ),
    "neumann": (
        Poisson(
            mesh=SQUARE,
            load=Load(constant=2.0),
            dirichlet=np.array([NAN, NAN, NAN, 1]),
            neumann=np.array([0, 3.0, 0, 0]),
        ),
        lambda x, y: 1 + 5 * x - x**2,
    ),
    "heat": (
        Heat(
            mesh=SQUARE,
            loads=(WaveLoad(factor=1), WaveLoad(factor=3)),
            dirichlet=np.zeros(4),
            conductivity=0.2,
            time_step=0.1,
        ),
        lambda x, y: (0.1 * _GROWTH + 0.3) * _GROWTH * wave(x, y),
    ),
    "laplace, from forms": (
        FormProblem(
            mesh=SQUARE,
            bilinear=skfem.BilinearForm(lambda u, v, _: dot(grad(u), grad(v))),
            linear=skfem.LinearForm(lambda v, _: 0 * v),
            boundary_value=lambda points: np.exp(points[:, 0]) * np.sin(points[:, 1]),
        ),
        lambda x, y: np.exp(x) * np.sin(y),
    ),
}


def refined(folder, mesh, elements=None, problem=None, out="out.vtu", **options):
    """`mesh` may name a file of `MESHES`, and `problem` is a problem file's text."""
    if problem:
        (folder / "p.toml").write_text(problem, encoding="utf-8")
    source = MESHES / mesh if isinstance(mesh, str) else mesh
    return refine_file(
        source, elements, folder / out, problem=problem and folder / "p.toml", **options
    )
