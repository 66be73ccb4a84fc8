"""The error that `refine` estimates, over the true one, on problems whose solution is known."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import afem_parts as parts
import numpy as np
import skfem
from afem_parts import at, at_radius, loaded, meshed
from skfem.helpers import ddot, div, grad, sym_grad
from skfem.models.elasticity import lame_parameters, linear_stress
from skfem.models.poisson import vector_laplace

from marl_core import Array
from marl_env_afem import refine_file

# ∫ |∇u|² for −Δu = 1: the first and third from Fourier series, the others extrapolated.
ENERGIES = {"square": 0.03514425, "L": 0.2140758, "cube": 0.02016850, "Fichera": 0.39793}
SYMMETRY = {"symx": at(0, 0), "symy": at(1, 0)}
SOLID = 'pde = "elasticity"\n[pressure]\nbore = 1\n[dirichlet]\n'
WIRE = "[regions.core]\nconductivity = 400\nload = 1000\n[regions.coat]\nconductivity = 20\n"
FLOW = 'pde = "stokes"\n[inlet]\nin = 1\n[neumann]\nout = [0, 0]\n[dirichlet]\n"*" = [0, 0]'


class Case(NamedTuple):
    mesh: Callable[[Path], Any]
    problem: str
    true_error: Callable[[Path], float]  # relative, in the energy norm, of the written file
    sizes: tuple[int, ...] = (500, 3_000, 30_000)


def by_energy(name: str) -> Callable[[Path], float]:
    return lambda path: np.sqrt(1 - parts.poisson_energy(loaded(path)[0].mesh) / ENERGIES[name])


def lame_error(path: Path) -> float:
    """Against Lamé's u = A x + B x / r^d, between radii 1 and 2 under a unit pressure."""
    scalar, u = loaded(path)
    d, (lame, shear) = scalar.mesh.dim(), lame_parameters(1.0, 0.3)
    basis = skfem.Basis(scalar.mesh, skfem.ElementVector(scalar.elem), intorder=3)
    x, unit = np.array(basis.global_coordinates()), np.eye(d)[..., None, None]
    a, b = np.array([1 / (d * lame + 2 * shear), 2**d / (2 * shear * (d - 1))]) / (2**d - 1)
    r = np.linalg.norm(x, axis=0)
    exact = a * unit + b * (unit - d * x[:, None] * x / r**2) / r**d
    gap, stress = sym_grad(basis.interpolate(u[:, :d].ravel())) - exact, linear_stress(lame, shear)
    return _norm_ratio(ddot(stress(gap), gap), ddot(stress(exact), exact), basis)


def wire_error(path: Path) -> float:
    """The heat flux is 500 r in the core, and 500 / r in the coat."""
    basis, u = loaded(path)
    x = np.array(basis.global_coordinates())
    core = (np.linalg.norm(basis.mesh.p[:, basis.mesh.t], axis=0).max(axis=0) < 1 + 1e-9)[:, None]
    k = np.where(core, 400, 20)
    exact = -500 * x / np.where(core, 1, np.square(x).sum(axis=0)) / k
    gap = grad(basis.interpolate(u)) - exact
    return _norm_ratio(k * np.square(gap).sum(axis=0), k * np.square(exact).sum(axis=0), basis)


def step_flow(mesh: Any) -> tuple[Any, Array]:
    """Taylor-Hood in scikit-fem: into the L at y = 1, and out at x = 1."""
    velocity = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementTriP2()))
    pressure = velocity.with_element(skfem.ElementTriP1())
    coupling = skfem.BilinearForm(lambda u, q, _: -div(u) * q).assemble(velocity, pressure)
    matrix = skfem.bmat([[vector_laplace.assemble(velocity), coupling.T], [coupling, None]], "csr")
    given, inlet = (
        np.zeros(matrix.shape[0]),
        velocity.get_dofs(lambda x: x[1] > 1 - 1e-9).all("u^2"),
    )
    given[inlet] = 4 * velocity.doflocs[0, inlet] * (1 + velocity.doflocs[0, inlet])
    walls = velocity.get_dofs(mesh.facets_satisfying(lambda x: x[0] < 1 - 1e-9, True))
    return velocity, skfem.solve(*skfem.condense(matrix, x=given, D=walls.all()))[: velocity.N]


def flow_error(path: Path) -> float:
    """Against a solve on sixteen times as many elements."""
    mesh = loaded(path)[0].mesh
    (coarse, u), (fine, reference) = step_flow(mesh), step_flow(mesh.refined(2))
    scalar = coarse.with_element(skfem.ElementTriP2())
    places = np.array_split(fine.doflocs[:, ::2], 100, axis=1)
    own = np.concatenate([scalar.probes(some) @ u.reshape(-1, 2) for some in places]).ravel()
    gap, exact = grad(fine.interpolate(own - reference)), grad(fine.interpolate(reference))
    return _norm_ratio(ddot(gap, gap), ddot(exact, exact), fine)


def _norm_ratio(gap: Array, whole: Array, basis: Any) -> float:
    return float(np.sqrt((gap * basis.dx).sum() / (whole * basis.dx).sum()))


CASES = {
    "square": Case(lambda _: skfem.MeshTri().refined(), "load = 1", by_energy("square")),
    "L-shape": Case(lambda path: meshed(path, parts.l_shape, 0.5, {}), "load = 1", by_energy("L")),
    "coated wire": Case(
        lambda path: meshed(
            path,
            parts.coated_wire,
            0.5,
            {},
            {"core": lambda p: np.abs(p).max() < 1.5, "coat": lambda p: np.abs(p).max() > 1.5},
        ),
        WIRE,
        wire_error,
    ),
    "thick cylinder": Case(
        lambda path: meshed(path, parts.quarter_ring, 0.4, SYMMETRY | {"bore": at_radius(1)}),
        SOLID + 'symx = [0, "free"]\nsymy = ["free", 0]',
        lame_error,
    ),
    "Stokes flow round a corner": Case(
        lambda path: meshed(path, parts.l_shape, 0.5, {"in": at(1, 1), "out": at(0, 1)}),
        FLOW,
        flow_error,
        (150, 500, 1_500),
    ),
    "cube": Case(
        lambda path: meshed(path, lambda occ: occ.addBox(0, 0, 0, 1, 1, 1), 0.4, {}),
        "load = 1",
        by_energy("cube"),
        (3_000, 20_000, 100_000),
    ),
    "cube less an octant": Case(
        lambda _: parts.fichera(), "load = 1", by_energy("Fichera"), (3_000, 20_000, 100_000)
    ),
    "thick sphere": Case(
        lambda path: meshed(
            path, parts.hollow_octant, 0.5, SYMMETRY | {"symz": at(2, 0), "bore": at_radius(1)}
        ),
        SOLID
        + 'symx = [0, "free", "free"]\nsymy = ["free", 0, "free"]\nsymz = ["free", "free", 0]',
        lame_error,
        (3_000, 20_000, 100_000),
    ),
}


def errors(case: Case, elements: int) -> tuple[float, float]:
    """The estimated one and the true one."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "p.toml").write_text(case.problem)
        mesh = case.mesh(folder / "coarse.msh")
        result = refine_file(mesh, elements, folder / "fine.vtu", problem=folder / "p.toml")
        return result.estimated_error, case.true_error(result.out)


if __name__ == "__main__":
    print("| Problem | Elements | True error | Estimate / true error |\n|---|---|---|---|")
    for name, case in CASES.items():
        found = [errors(case, size) for size in case.sizes]
        sizes = "; ".join(f"{size:,}" for size in case.sizes)
        true = "; ".join(f"{true:.2%}" for _, true in found)
        print(f"| {name} | {sizes} | {true} | {'; '.join(f'{e / t:.2f}' for e, t in found)} |")
