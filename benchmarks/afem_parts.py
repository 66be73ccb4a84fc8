"""Parts meshed by Gmsh, and plain scikit-fem solves that judge what `refine` makes of them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gmsh
import meshio
import numpy as np
import skfem
from scipy.sparse.linalg import cg
from skfem.helpers import sym_grad
from skfem.models.elasticity import lame_parameters, linear_elasticity, linear_stress
from skfem.models.poisson import laplace, unit_load

from marl_core import Array

Test = Callable[[Array], bool]
"""Whether an entity belongs to a group, from [count, 3] points on it."""


def at(axis: int, value: float) -> Test:
    return lambda points: np.allclose(points[:, axis], value)


def at_radius(radius: float, axes: int = 3) -> Test:
    return lambda points: np.allclose(np.linalg.norm(points[:, :axes], axis=1), radius)


def meshed(
    path: Path,
    build: Callable[[Any], object],
    size: float | tuple[float, float],
    boundaries: Mapping[str, Test],
    regions: Mapping[str, Test] | None = None,
    options: Mapping[str, float] | None = None,
) -> Path:
    """`build` is given Gmsh's OpenCASCADE kernel. Two sizes are those at the origin and at 10."""
    gmsh.initialize(readConfigFiles=False, interruptible=False)
    try:
        gmsh.option.setNumber("General.Terminal", 0)
        build(gmsh.model.occ)
        gmsh.model.occ.synchronize()
        near, far = size if isinstance(size, tuple) else (size, size)
        gmsh.model.mesh.setSizeCallback(
            lambda _d, _tag, x, y, z, _size: near + (far - near) * np.linalg.norm([x, y, z]) / 10
        )
        for name, value in (options or {}).items():
            gmsh.option.setNumber(name, value)
        gmsh.model.mesh.generate(top := gmsh.model.getDimension())
        for dimension, groups in (
            (top - 1, boundaries),
            (top, regions or {"part": lambda _: True}),
        ):
            points = {
                tag: gmsh.model.mesh.getNodes(dimension, tag, True)[1].reshape(-1, 3)
                for _, tag in gmsh.model.getEntities(dimension)
            }
            for name, test in groups.items():
                tags = [tag for tag in points if test(points[tag])]
                gmsh.model.addPhysicalGroup(dimension, tags, name=name)
        gmsh.write(str(path))
    finally:
        gmsh.finalize()
    return path


def quarter_ring(occ: Any) -> None:
    ring = occ.cut([(2, occ.addDisk(0, 0, 0, 2, 2))], [(2, occ.addDisk(0, 0, 0, 1, 1))])[0]
    occ.intersect(ring, [(2, occ.addRectangle(0, 0, 0, 3, 3))])


def coated_wire(occ: Any) -> None:
    occ.fragment([(2, occ.addDisk(0, 0, 0, 2, 2))], [(2, occ.addDisk(0, 0, 0, 1, 1))])


def hollow_octant(occ: Any) -> None:
    shell = occ.cut([(3, occ.addSphere(0, 0, 0, 2))], [(3, occ.addSphere(0, 0, 0, 1))])[0]
    occ.intersect(shell, [(3, occ.addBox(0, 0, 0, 3, 3, 3))])


def cavity_octant(occ: Any) -> None:
    occ.cut([(3, occ.addBox(0, 0, 0, 10, 10, 10))], [(3, occ.addSphere(0, 0, 0, 1))])


def l_shape(occ: Any) -> None:
    occ.cut([(2, occ.addRectangle(-1, -1, 0, 2, 2))], [(2, occ.addRectangle(0, 0, 0, 1, 1))])


def fichera() -> Any:
    """A cube with one octant removed, as a structured scikit-fem mesh."""
    cube = skfem.MeshTet.init_tensor(*[np.linspace(-1, 1, 3)] * 3)
    return cube.remove_elements(cube.elements_satisfying(lambda x: (x > 0).all(axis=0)))


def loaded(path: Path) -> tuple[Any, Array]:
    """A written file's scikit-fem basis of linear elements, and its solution, read by meshio."""
    file = meshio.read(path)
    if "tetra" in file.cells_dict:
        mesh: Any = skfem.MeshTet(file.points.T.copy(), file.cells_dict["tetra"].T.copy())
    else:
        mesh = skfem.MeshTri(file.points[:, :2].T.copy(), file.cells_dict["triangle"].T.copy())
    return skfem.Basis(mesh, mesh.elem()), file.point_data["solution"]


def poisson_energy(mesh: Any) -> float:
    """∫ |∇u|² for −Δu = 1. By Galerkin orthogonality, its shortfall is the squared error."""
    basis = skfem.Basis(mesh, mesh.elem(), intorder=1)
    matrix, load, *_ = skfem.condense(
        laplace.assemble(basis), unit_load.assemble(basis), D=basis.get_dofs()
    )
    u = skfem.solve(matrix, load) if mesh.dim() == 2 else cg(matrix, load, rtol=1e-9)[0]
    return float(load @ u)


def pulled_stresses(
    mesh: Any, held: Mapping[str, list[int]], pulled: str, axis: int, ratio: float = 0.3
) -> Array:
    """[d, d, elements] under a unit pull. `held` gives the axes that each boundary fixes."""
    element = skfem.ElementVector(mesh.elem())
    basis, moduli = skfem.Basis(mesh, element, intorder=1), lame_parameters(1.0, ratio)
    load = skfem.LinearForm(lambda v, _: v[axis]).assemble(basis.boundary(pulled))
    fixed = [basis.get_dofs(name).all(f"u^{k + 1}") for name, axes in held.items() for k in axes]
    matrix = linear_elasticity(*moduli).assemble(basis)
    u = skfem.solve(*skfem.condense(matrix, load, D=np.unique(np.concatenate(fixed))))
    return np.asarray(linear_stress(*moduli)(sym_grad(basis.interpolate(u)))[..., 0])
