import numpy as np
import pytest
from afem_samples import NAN, OUTLINE

from marl_env_afem import Mesh
from marl_env_afem.error.indicators import Indicators
from marl_env_afem.pde.diffusion import Poisson
from marl_env_afem.pde.loads import Load
from marl_env_afem.pde.problem import Solution


def test_worked_estimators():
    # Two triangles, with u = x − y on one and 0 on the other: ∂u/∂n jumps by √2 along √2.
    mesh = Mesh(OUTLINE, [[0, 1, 2], [0, 3, 2]], [[0, 1], [1, 2], [2, 3], [3, 0]], np.arange(4))
    problem = Poisson(
        mesh=mesh,
        load=Load(constant=3.0),
        dirichlet=np.array([0, NAN, 0, NAN]),
        neumann=np.array([0, 4.0, 0, 1.0]),
    )
    solution = Solution(problem, mesh, np.array([[0.0], [1], [0], [0]]))
    assert solution.gradients.tolist() == [[[1, -1]], [[0, 0]]]
    assert Indicators(solution).residual[:, 0] == pytest.approx(
        [2 + 4.5 + (4 - 1) ** 2, 2 + 4.5 + 1]
    )
    assert Indicators(solution).recovery[:, 0] == pytest.approx([0.5 * 2 / 9] * 2)
