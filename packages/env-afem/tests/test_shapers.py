import numpy as np
import pytest

from marl_core import Observation, Step
from marl_env_afem.shapers import ShaperSettings, Spatial, SpatialMax, SpatialVolume, SummedSettings


def worked(shaper, settings, over_limit=False):
    """Two elements split in four, one split by closure, and one left alone."""
    before, after = [0.8, 0.5, 0.4, 0.3], [0.3, 0.5, 0.6, 0.1, 0.5, 0.1, 0.2, 0.05, 0.1, 0.1, 0.35]
    signals = {
        "errors": np.tile(np.reshape(before, (-1, 1, 1)), (1, 3, 1)),
        "next_errors": np.tile(np.reshape(after, (-1, 1, 1)), (1, 3, 1)),
        "initial_errors": np.array([[[2.0], [4.0], [8.0]]]),
        "field_weights": np.ones((1, 1)),
        "area": np.array([0.5, 0.25, 0.1, 0.1]),
        "price": np.array([0.01]),
        "over_limit": np.array([over_limit]),
    }
    table = Observation(
        features=None, copy=np.zeros(4, int), active=np.ones(4, bool), running=np.ones(1, bool)
    )
    step = Step(
        observation=None,
        parent=np.repeat(range(4), [4, 4, 2, 1]),
        reward=None,
        terminated=None,
        truncated=None,
        signals=signals,
    )
    return shaper(settings, None).shape(table, step)[0]


def test_worked_rewards():
    raw = {"normalise": False, "element_penalty": 0}
    maximum, summed = np.array([0.2, 0, 0.3, -0.05]), np.array([-0.7, -0.35, 0.2, -0.05])
    costs = np.array([0.03, 0.03, 0.01, 0])
    assert worked(SpatialMax, ShaperSettings(**raw)) == pytest.approx(maximum)
    assert worked(SpatialMax, ShaperSettings()) == pytest.approx(maximum / 2 - costs)
    assert worked(SpatialMax, ShaperSettings(), over_limit=True) == pytest.approx(
        maximum / 2 - costs - 250
    )
    assert worked(Spatial, SummedSettings()) == pytest.approx(summed / 4 - costs)
    assert worked(Spatial, SummedSettings(metric="squared")) == pytest.approx(summed / 8 - costs)
    assert worked(SpatialVolume, SummedSettings(**raw)) == pytest.approx(
        summed / [0.5, 0.25, 0.1, 0.1]
    )
