from afem_samples import save

from marl_env_afem.io.problem_files import pose
from marl_env_afem.io.reading import read_mesh
from marl_env_afem.io.statements import read_statement


def test_boundary_values_land_on_their_boundaries(tmp_path):
    (tmp_path / "p.toml").write_text(
        'pde = "laplace"\n[dirichlet]\nleft = 2\n"*" = 7\n[neumann]\nbottom = 0'
    )
    problem = pose(
        read_statement(tmp_path / "p.toml"), read_mesh(save(tmp_path / "in.msh"))
    ).problem
    (x, y), u = problem.mesh.points.T, problem.solve(problem.mesh)[:, 0]
    assert (set(u[(x == 0) & (y < 2)]), set(u[x == 2])) == ({2}, {7})
    assert all(2 < value < 7 for value in u[(y == 0) & (x > 0) & (x < 2)])
