import meshio
import numpy as np
import pytest
from afem_samples import L_SHAPE, save

from marl_env_afem import refine_file
from marl_env_afem.io.reading import read_mesh


def test_a_singularity_far_from_the_origin_stops_at_the_coordinates_resolution(tmp_path):
    source = save(tmp_path / "in.msh", points=L_SHAPE.points + 5e9)
    (tmp_path / "p.toml").write_text('pde = "laplace"\n[dirichlet]\nleft = 1\n"*" = 0')
    result = refine_file(source, 5000, tmp_path / "out.vtu", problem=tmp_path / "p.toml")
    assert result.elements >= 4000
    assert np.sqrt(read_mesh(result.out).mesh.edge_squares.min()) > 1e-4


@pytest.mark.parametrize("budget", [1, 2, 3, 5, 8, 13, 50])
def test_tiny_budgets_are_met(tmp_path, budget):
    meshio.write_points_cells(
        tmp_path / "one.vtu",
        np.array([[0, 0, 0], [3, 0, 0], [1, 2.0, 0]]),
        [("triangle", [[0, 1, 2]])],
    )
    assert (
        0.8 * budget
        <= refine_file(tmp_path / "one.vtu", budget, tmp_path / "out.vtu").elements
        <= budget
    )
