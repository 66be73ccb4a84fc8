"""An environment step at about 1,500 elements, beside a bare scikit-fem solve on the same mesh."""

import statistics
import time

import numpy as np
import skfem
from skfem.models.poisson import laplace, unit_load

import marl_core
from marl_env_afem import AfemEnv, Mesh
from marl_env_afem.graphs import RESIDUAL

SIZE = 1_500


def bare_solve(mesh: Mesh) -> None:
    basis = skfem.Basis(
        skfem.MeshTri(mesh.points.T.copy(), mesh.triangles.T.copy()), skfem.ElementTriP1()
    )
    skfem.solve(
        *skfem.condense(laplace.assemble(basis), unit_load.assemble(basis), D=basis.get_dofs())
    )


def main() -> None:
    env = marl_core.make_env("afem", 1, {"horizon": 20})
    assert isinstance(env, AfemEnv)
    rows = []
    for seed in [*range(10)] * 4:
        table = env.reset({0: seed})
        while len(table.copy) < 0.8 * SIZE:
            residual = table.features[:, RESIDUAL]
            marks = (residual >= np.quantile(residual, 0.85 if len(residual) > 200 else 0)).astype(
                int
            )
            started = time.perf_counter()
            table = env.step(marks).observation
            stepped = time.perf_counter()
        bare_solve(env.episode(0).solution.mesh)
        step, bare = stepped - started, time.perf_counter() - stepped
        rows.append((len(table.copy), 1000 * step, 1000 * bare, step / bare))
    size, step, bare, ratio = map(statistics.median, zip(*rows, strict=True))
    print(
        f"afem, medians at {size:.0f} elements: "
        f"step {step:.1f} ms, bare solve {bare:.1f} ms, ratio {ratio:.2f}"
    )


if __name__ == "__main__":
    main()
