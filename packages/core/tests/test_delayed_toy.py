import numpy as np
import pytest

from marl_core import make_env
from marl_core.testing import DelayedToyEnv, check
from marl_core.testing.delayed_toy import CUT_OFF, action_value


@pytest.mark.parametrize("form", [{"actions": "discrete", "agents": 2, "edges": True}, {}])
def test_it_keeps_the_contract(form):
    check(DelayedToyEnv, kind="env", settings=form)


@pytest.mark.parametrize(("saved", "value"), [(0, 2.4), (0.5, 2.2), (1, 2)])
def test_episodes_that_go_on_collect_the_known_values(saved, value):
    env = make_env(DelayedToyEnv, 400)
    cue = env.reset({copy: copy for copy in range(400)}).features[:, :1]
    first = env.step(cue * np.float32(2 * saved - 1))
    second, whole = env.step(cue), first.observation.running
    assert action_value(saved, discount=0.5) == pytest.approx(value)
    assert (first.reward + 0.5 * second.reward)[whole] == pytest.approx(value)
    assert first.truncated[cue[:, 0] != 0].mean() == pytest.approx(CUT_OFF, abs=0.06)
