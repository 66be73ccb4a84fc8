import attrs
import numpy as np
import pytest
from afem_samples import NAN, SQUARE

from marl_env_afem.estimators import Solution
from marl_env_afem.loads import Load
from marl_env_afem.pdes import Poisson


def test_worked_estimators():
    # Two triangles, with u = x − y on one and 0 on the other: ∂u/∂n jumps by √2 along √2.
    mesh = attrs.evolve(
        SQUARE,
        points=SQUARE.points[:4],
        triangles=np.array([[0, 1, 2], [0, 3, 2]]),
        lines=np.array([[0, 1], [1, 2], [2, 3], [3, 0]]),
        line_tags=np.arange(4),
    )
    problem = Poisson(
        mesh=mesh,
        load=Load(constant=3.0),
        dirichlet=np.array([0, NAN, 0, NAN]),
        neumann=np.array([0, 4.0, 0, 1.0]),
    )
    solution = Solution(problem, mesh, np.array([[0.0], [1], [0], [0]]))
    assert solution.gradients.tolist() == [[[1, -1]], [[0, 0]]]
    assert solution.residual[:, 0] == pytest.approx([2 + 4.5 + (4 - 1) ** 2, 2 + 4.5 + 1])
    assert solution.recovery[:, 0] == pytest.approx([0.5 * 2 / 9] * 2)
