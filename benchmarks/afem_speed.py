"""The time to a tolerance for −Δu = 1: `refine`, a plain scikit-fem loop, and NGSolve.

Its argument is a Python that has NGSolve. The others are told their true error, and stop on it.
`refine` stops on its own estimate, and its time includes writing the file. Imports are left out.
"""

import logging
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import afem_parts as parts
import numpy as np
import pyamg
import skfem
from afem_estimates import ENERGIES
from skfem.helpers import dot, grad
from skfem.models.poisson import laplace, unit_load
from timing import apart, output_of

from marl_env_afem import refine_file

logging.getLogger("skfem").setLevel(logging.ERROR)

TASKS = {2: ("L", 0.01), 3: ("Fichera", 0.05)}
Result = tuple[float, float, float]  # elements, true error and seconds


def coarse(dimension: int) -> Any:
    return skfem.MeshTri.init_lshaped().refined() if dimension == 2 else parts.fichera().refined()


def ours(dimension: int) -> Result:
    name, tolerance = TASKS[dimension]
    with tempfile.TemporaryDirectory() as scratch:
        refine_file(coarse(dimension), 10_000, Path(scratch, "warm.vtu"))
        result = refine_file(coarse(dimension), out=Path(scratch, "out.vtu"), tolerance=tolerance)
        basis, u = parts.loaded(result.out)
    basis = skfem.Basis(basis.mesh, basis.elem, intorder=1)
    energy = 2 * unit_load.assemble(basis) @ u - u @ laplace.assemble(basis) @ u
    return result.elements, np.sqrt(1 - energy / ENERGIES[name]), result.seconds


def plain(dimension: int) -> Result:
    """The residual estimator and Dörfler's marking, with multigrid in three dimensions."""
    (name, tolerance), mesh, started = TASKS[dimension], coarse(dimension), time.perf_counter()
    jump = skfem.Functional(lambda w: w.h * dot(grad(w.first) - grad(w.second), w.n) ** 2)
    while True:
        basis = skfem.Basis(mesh, mesh.elem(), intorder=1)
        load, u = unit_load.assemble(basis), basis.zeros()
        matrix, right, _, free = skfem.condense(laplace.assemble(basis), load, D=basis.get_dofs())
        if dimension == 2:
            u[free] = skfem.solve(matrix, right)
        else:
            u[free] = pyamg.smoothed_aggregation_solver(matrix).solve(right, tol=1e-6, accel="cg")
        if (error := np.sqrt(1 - load @ u / ENERGIES[name])) <= tolerance:
            return mesh.nelements, error, time.perf_counter() - started
        first, second = (
            skfem.InteriorFacetBasis(mesh, basis.elem, side=side, intorder=1) for side in (0, 1)
        )
        jumps = np.zeros(mesh.nfacets)
        jumps[first.find] = jump.elemental(
            first, first=first.interpolate(u), second=second.interpolate(u)
        )
        source = (np.array(basis.mesh_parameters()) ** 2 * basis.dx).sum(axis=1)
        squares = source + jumps[mesh.t2f].sum(axis=0) / 2
        order = np.argsort(-squares)
        count = np.searchsorted(np.cumsum(squares[order]), 0.5 * squares.sum()) + 1
        mesh = mesh.refined(order[:count])


def ngsolve(dimension: int) -> Result:
    name, tolerance = TASKS[dimension]
    script = Path(__file__).with_name("peers") / "ngsolve_adaptive.py"
    printed = output_of(sys.argv[1], script, dimension, ENERGIES[name], tolerance)
    elements, error, seconds = map(float, printed.split()[-3:])
    return elements, error, seconds


if __name__ == "__main__":
    print("| Task | Program | Elements | True error | Seconds |\n|---|---|---|---|---|")
    for dimension, (name, tolerance) in TASKS.items():
        for program in (ours, plain, ngsolve):
            elements, error, seconds = apart(partial(program, dimension))[0]
            task = f"{name}, to {tolerance:.0%} | {program.__name__}"
            print(f"| {task} | {elements:,.0f} | {error:.2%} | {seconds:.2f} |", flush=True)
