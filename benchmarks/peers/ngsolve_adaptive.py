"""NGSolve's adaptive loop for −Δu = 1 with linear elements. It prints elements, error and seconds.

Its arguments are the dimension, the exact energy, and the relative error to reach.
"""

import sys
import time

import ngsolve as ng
import numpy as np
from netgen import occ

dimension, exact, tolerance = int(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])
if dimension == 2:
    part = occ.MoveTo(-1, -1).Rectangle(2, 2).Face() - occ.MoveTo(0, 0).Rectangle(1, 1).Face()
else:
    part = occ.Box((-1, -1, -1), (1, 1, 1)) - occ.Box((0, 0, 0), (1, 1, 1))
mesh = ng.Mesh(occ.OCCGeometry(part, dim=dimension).GenerateMesh(maxh=0.5))

started = time.perf_counter()
space = ng.H1(mesh, order=1, dirichlet=".*", autoupdate=True)
fluxes = ng.VectorH1(mesh, order=1, autoupdate=True)
trial, test = space.TnT()
matrix = ng.BilinearForm(ng.grad(trial) * ng.grad(test) * ng.dx, symmetric=True)
load = ng.LinearForm(test * ng.dx)
multigrid = ng.Preconditioner(matrix, "multigrid")
u, flux = ng.GridFunction(space, autoupdate=True), ng.GridFunction(fluxes, autoupdate=True)
while True:
    matrix.Assemble()
    load.Assemble()
    u.vec.data = ng.CGSolver(matrix.mat, multigrid.mat, tol=1e-6) * load.vec
    error = np.sqrt(1 - ng.InnerProduct(load.vec, u.vec) / exact)
    if error <= tolerance:
        break
    flux.Set(ng.grad(u))
    gap = flux - ng.grad(u)
    squares = ng.Integrate(gap * gap, mesh, order=2, element_wise=True).NumPy()
    falling = np.sort(squares)[::-1]
    least = falling[np.searchsorted(np.cumsum(falling), 0.5 * falling.sum())]
    elements = mesh.ngmesh.Elements2D() if dimension == 2 else mesh.ngmesh.Elements3D()
    elements.NumPy()["refine"] = squares >= least
    if dimension == 3:
        mesh.ngmesh.Elements2D().NumPy()["refine"] = False
    mesh.Refine(onlyonce=dimension == 3)  # splitting tetrahedra in eight would overshoot
print(mesh.ne, error, time.perf_counter() - started)
