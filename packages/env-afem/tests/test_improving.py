import numpy as np
from afem_samples import assert_conforming

from marl_env_afem.mesh.improving import improved
from marl_env_afem.mesh.meshing import smallest_angles
from marl_env_afem.mesh.refinement import refine
from marl_env_afem.pde.families import FAMILIES


def test_flips_widen_angles_within_coarse_elements():
    rng = np.random.default_rng(0)
    coarse = mesh = FAMILIES["heat"](rng).mesh
    origin = np.arange(len(mesh))
    for _ in range(4):
        refinement = refine(mesh, rng.random(len(mesh)) < 0.2)
        mesh, origin = refinement.mesh, origin[refinement.parent]
    better = improved(mesh, origin, np.zeros(len(mesh.points), bool))
    assert_conforming(better)
    np.testing.assert_allclose(np.bincount(origin, better.volumes), coarse.volumes)
    np.testing.assert_array_equal(np.sign(better.signed_volumes), np.sign(mesh.signed_volumes))
    assert smallest_angles(better).min() >= smallest_angles(mesh).min()
    assert smallest_angles(better).mean() > 1.03 * smallest_angles(mesh).mean()
