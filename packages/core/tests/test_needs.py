import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from marl_core import EnvSpec, Needs


@pytest.mark.parametrize(
    ("needs", "spec", "reason"),
    [
        (Needs(actions="continuous"), {"action": Discrete(2)}, "but these are discrete"),
        (Needs(actions="continuous"), {"action": Box(0, np.inf, (1,))}, "finite bounds"),
        (Needs(team="single"), {"team": 3}, "there are 3"),
        (Needs(team="fixed"), {"team": None}, "varies"),
        (Needs(signals=("error",)), {}, "signal 'error'"),
        (Needs(shared=("state",)), {}, "'state'"),
        (Needs(edges=True), {}, "edges"),
    ],
)
def test_an_unmet_need_is_named(needs, spec, reason):
    spec = EnvSpec(**{"observation": Box(-1, 1, (1,)), "action": Box(-1, 1, (1,)), **spec})
    (unmet,) = needs.unmet_by(spec)
    assert reason in unmet
    assert Needs().unmet_by(spec) == []
