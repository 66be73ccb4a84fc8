"""What `refine` gains over uniform refinement, with the estimator and with the shipped policy."""

import tempfile
from pathlib import Path
from typing import Any

import afem_parts as parts
import numpy as np
import skfem
from afem_estimates import CASES, ENERGIES

from marl_env_afem import refine_file

POLICIES = ("residual-dorfler", "asmr-poisson")
SOURCES = "[[sources]]\ncentre = [-0.5, 0.3]\nwidth = 0.03"
HELD = 'pde = "laplace"\n[dirichlet]\nin = 1\nout = 0'


def against_uniform(folder: Path) -> None:
    coarse = skfem.MeshTri.init_lshaped().refined()
    uniform = coarse.refined(3), coarse.refined(4)
    sizes, gaps = np.log(
        [(m.nelements, ENERGIES["L"] - parts.poisson_energy(m)) for m in uniform]
    ).T
    for policy in POLICIES:
        result = refine_file(coarse, 3_000, folder / f"l-{policy}.vtu", policy=policy)
        gap = ENERGIES["L"] - parts.poisson_energy(parts.loaded(result.out)[0].mesh)
        share = gap / np.exp(np.interp(np.log(result.elements), sizes, gaps))
        print(f"L-shape, {policy}: {share:.2f} of uniform refinement's squared error")

    whole = parts.fichera().refined(4)
    energy = parts.poisson_energy(whole)
    for size in range(40_000, whole.nelements, 4_000):
        result = refine_file(parts.fichera(), size, folder / f"cube-{size}.vtu")
        if parts.poisson_energy(parts.loaded(result.out)[0].mesh) >= energy:
            print(f"Cube less an octant: {result.elements:,} elements match {whole.nelements:,}")
            return


def compared(folder: Path, mesh: Any, problem: str, size: int) -> list[float]:
    """The policy's squared error, and its time, over the estimator's."""
    (folder / "p.toml").write_text(problem)
    results = [
        refine_file(
            mesh,
            size,
            Path(tempfile.mkdtemp(dir=folder), "out.vtu"),
            problem=folder / "p.toml",
            policy=policy,
        )
        for policy in POLICIES
    ]
    first, second = (np.array([r.estimated_error**2 * r.elements, r.seconds]) for r in results)
    return list(second / first)


def policies(folder: Path) -> None:
    print("\n| Problem | Elements | Estimated squared error | Time |\n|---|---|---|---|")
    corner = CASES["Stokes flow round a corner"]
    tasks = {
        name: (CASES[name], CASES[name].problem) for name in ("square", "L-shape", "coated wire")
    }
    tasks |= {"a narrow source": (corner, SOURCES), "Laplace round a corner": (corner, HELD)}
    for name, (case, problem) in tasks.items():
        for size in (3_000, 20_000):
            error, seconds = compared(folder, case.mesh(folder / "in.msh"), problem, size)
            print(f"| {name} | {size:,} | {error:.2f} | {seconds:.0f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        against_uniform(Path(scratch))
        policies(Path(scratch))
