import numpy as np
import pytest

from marl_env_afem.pareto_curves import Curve


def test_curves_interpolate_each_problem_and_admit_gaps():
    curve = Curve(
        np.array([[100, 100], [10_000, 900]]), np.array([[1, 4], [1e-2, 4 / 81]]), "squared"
    )
    assert curve.error_at(300) == pytest.approx(np.sqrt(1 / 3 * 4 / 9))
    assert (curve.error_at(1000), curve.coverage(1000)) == (None, 0.5)
