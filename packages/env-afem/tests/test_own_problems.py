import shutil

import meshio
import numpy as np
import pytest
import skfem
from afem_samples import MESHES
from skfem.helpers import dot, grad

from marl_core import UsageError, make_env
from marl_env_afem import FormProblem, refine_file


def own(folder):
    for name in ("plate_hole.msh", "plate_hole.toml"):
        shutil.copy(MESHES / name, folder)
    files = {"mesh": str(folder / "plate_hole.msh"), "problem": str(folder / "plate_hole.toml")}
    return files | {"reference_refinements": 1, "cache": False}


@pytest.mark.parametrize("spread", [0, 0.5])
def test_loads_vary_between_episodes_by_the_spread(tmp_path, spread):
    env = make_env("afem", 2, own(tmp_path) | {"load_spread": spread})
    env.reset({0: 0, 1: 1})
    first, second = (env.episode(copy).solution.fields for copy in range(2))
    assert np.array_equal(first, second) == (spread == 0)


def test_a_changed_problem_is_not_resumed(tmp_path):
    settings = own(tmp_path)
    env = make_env("afem", 1, settings)
    env.reset({0: 0})
    problem = tmp_path / "plate_hole.toml"
    problem.write_text(problem.read_text().replace("100", "200"))
    with pytest.raises(UsageError, match="has changed"):
        make_env("afem", 1, settings).restore(env.state())


@pytest.mark.parametrize("mesh", [skfem.MeshTri().refined(), skfem.MeshTet().refined()])
def test_a_problem_of_forms_is_refined_on_a_scikit_fem_mesh(tmp_path, mesh):
    problem = FormProblem(  # −Δu + u = 0 has the solution exp(x)
        bilinear=skfem.BilinearForm(lambda u, v, _: dot(grad(u), grad(v)) + u * v),
        linear=skfem.LinearForm(lambda v, _: 0 * v),
        boundary_value=lambda points: np.exp(points[:, 0]),
    )
    result = refine_file(mesh, out=tmp_path / "out.vtu", problem=problem, tolerance=0.04)
    file = meshio.read(result.out)
    assert result.tolerance_met
    np.testing.assert_allclose(file.point_data["solution"], np.exp(file.points[:, 0]), rtol=0.01)
