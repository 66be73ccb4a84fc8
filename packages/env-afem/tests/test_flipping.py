import numpy as np
from afem_samples import assert_conforming

from marl_env_afem.families import FAMILIES
from marl_env_afem.flipping import flipped
from marl_env_afem.meshing import smallest_angles
from marl_env_afem.refinement import refine


def test_flips_widen_angles_within_coarse_elements():
    rng = np.random.default_rng(0)
    coarse = mesh = FAMILIES["heat"](rng).mesh
    origin = np.arange(len(mesh))
    for _ in range(4):
        refinement = refine(mesh, rng.random(len(mesh)) < 0.2)
        mesh, origin = refinement.mesh, origin[refinement.parent]
    better = flipped(mesh, origin)
    assert_conforming(better)
    np.testing.assert_allclose(np.bincount(origin, better.areas), coarse.areas)
    np.testing.assert_array_equal(np.sign(better.signed_areas), np.sign(mesh.signed_areas))
    assert smallest_angles(better).min() >= smallest_angles(mesh).min()
    assert smallest_angles(better).mean() > 1.03 * smallest_angles(mesh).mean()
