"""`refine` on an L-shape with constant load: its energy error, and its cost as the budget grows."""

import subprocess
import sys
import tempfile
from pathlib import Path

import meshio
import numpy as np

from marl_env_afem import Mesh, refine_file, triangulate
from marl_env_afem.io.reading import read_mesh
from marl_env_afem.mesh.refinement import refine_uniformly
from marl_env_afem.pde.diffusion import Poisson
from marl_env_afem.pde.loads import Load

COARSE = triangulate([[[-1, -1], [1, -1], [1, 0], [0, 0], [0, 1], [-1, 1]]], 0.2)
BUDGET = 3_000
MEASURED = """
import resource, sys
from marl_env_afem import refine_file
result = refine_file(sys.argv[1], int(sys.argv[2]), sys.argv[3])
print(result.elements, result.seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


def energy(mesh: Mesh) -> float:
    """∫ |∇u|². By Galerkin orthogonality, its shortfall is the squared energy error."""
    load = Load(constant=1.0)
    problem = Poisson(mesh=mesh, load=load, dirichlet=np.zeros(mesh.facet_tags.max() + 1))
    return float(load.nodal(mesh) @ problem.solve(mesh)[:, 0])


def main(folder: Path, policies: list[str]) -> None:
    source = folder / "coarse.vtu"
    meshio.write_points_cells(
        source, np.pad(COARSE.points, ((0, 0), (0, 1))), [("triangle", COARSE.triangles)]
    )

    def refined(budget: int, policy: str) -> Mesh:
        out = folder / f"{len(list(folder.iterdir()))}.vtu"
        return read_mesh(refine_file(source, budget, out, policy=policy).out).mesh

    # On well-graded meshes the shortfall goes as 1/N, which gives the limit.
    small, large = (refined(budget, "residual-dorfler") for budget in (15_000, 60_000))
    exact = (len(large) * energy(large) - len(small) * energy(small)) / (len(large) - len(small))
    uniform = [refine_uniformly(COARSE, times) for times in (2, 3, 4, 5)]
    sizes, errors = np.log([[len(mesh), exact - energy(mesh)] for mesh in uniform]).T
    print(
        f"Exact energy {exact:.6f}\n\n"
        "| Policy | Elements | Squared energy error / uniform's |\n|---|---|---|"
    )
    for policy in policies:
        mesh = refined(BUDGET, policy)
        ratio = (exact - energy(mesh)) / np.exp(np.interp(np.log(len(mesh)), sizes, errors))
        print(f"| {policy} | {len(mesh)} | {ratio:.2f} |")
    if sys.argv[1:]:
        return
    print("\n| Elements | Seconds | Peak MB |\n|---|---|---|")
    for budget in (2_000, 50_000, 200_000):
        command = [
            sys.executable,
            "-c",
            MEASURED,
            str(source),
            str(budget),
            str(folder / f"cost{budget}.vtu"),
        ]
        print(f"| {' | '.join(subprocess.check_output(command, text=True).split())} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:] or ["asmr-poisson", "residual-dorfler"])
