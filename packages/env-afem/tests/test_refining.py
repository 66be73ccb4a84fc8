import os
from pathlib import Path

import numpy as np
import pytest
import skfem
from afem_samples import measures

from marl_env_afem import refine_file
from marl_env_afem.mesh_reading import read_mesh


@pytest.mark.skipif("MARL_TEST_DATA" not in os.environ, reason="needs the public meshes")
@pytest.mark.parametrize("name", ["annulus", "square", "cylinder_stokes", "oriented_squares"])
def test_public_meshes(tmp_path, name):
    source = Path(os.environ["MARL_TEST_DATA"], "meshes", f"{name}.msh")
    result = refine_file(source, 3000, tmp_path / "out.msh")
    assert 2400 <= result.elements <= 3000
    assert result.estimate_ratio < 0.15
    assert measures(result.out) == pytest.approx(measures(source))
    before, after = (skfem.MeshTri.load(path) for path in (source, result.out))
    for boundary in read_mesh(source).boundaries:
        if not np.isin(before.boundaries[boundary], before.boundary_facets()).all():
            continue  # scikit-fem finds no inner interfaces in Gmsh 2.2
        lengths = [
            np.hypot(*np.diff(m.p[:, m.facets[:, m.boundaries[boundary]]], axis=1)).sum()
            for m in (before, after)
        ]
        assert lengths[0] == pytest.approx(lengths[1])
