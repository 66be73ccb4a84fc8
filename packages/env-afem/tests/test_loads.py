import numpy as np
import pytest
from afem_samples import SQUARE

from marl_env_afem.pde.loads import Load


@pytest.mark.parametrize(
    ("spiked", "precision", "total", "squared"),
    [(False, 1e4, 2 * np.pi * 1e-4, np.pi * 1e-4), (True, 100, 4e-4, 1e-4)],
)
def test_a_narrow_load_is_not_missed_on_a_coarse_mesh(spiked, precision, total, squared):
    load = Load(
        heights=np.ones(1),
        centres=np.array([[0.37, 0.58]]),
        precisions=precision * np.eye(2)[None],
        spiked=spiked,
    )
    nodal = load.nodal(SQUARE)
    assert (nodal.sum(), load.integrate(SQUARE)[1].sum()) == pytest.approx(
        (total, squared), rel=0.02
    )
    assert nodal @ SQUARE.points / nodal.sum() == pytest.approx([0.37, 0.58], abs=1e-3)
