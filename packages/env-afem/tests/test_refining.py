import os
from pathlib import Path

import numpy as np
import pytest
import skfem
from afem_samples import measures, save

from marl_core import UsageError
from marl_env_afem import refine_file, refining
from marl_env_afem.io.reading import read_mesh


@pytest.mark.skipif("MARL_TEST_DATA" not in os.environ, reason="needs the public meshes")
@pytest.mark.parametrize("name", ["annulus", "square", "cylinder_stokes", "oriented_squares"])
def test_public_meshes(tmp_path, name):
    source = Path(os.environ["MARL_TEST_DATA"], "meshes", f"{name}.msh")
    result = refine_file(source, 3000, tmp_path / "out.msh", geometry="straight")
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


def test_an_output_that_appears_meanwhile_is_kept(tmp_path, monkeypatch):
    out, adapt = tmp_path / "out.vtu", refining.adapt
    monkeypatch.setattr(refining, "adapt", lambda *task: out.write_text("theirs") and adapt(*task))
    save(tmp_path / "in.msh")
    with pytest.raises(UsageError, match="appeared while"):
        refining.refine_file(tmp_path / "in.msh", 100, out, policy="residual-dorfler")
    assert out.read_text() == "theirs"
