import random

import numpy as np
import pytest

from marl_core.testing import findings


@pytest.mark.parametrize("flaw", ["global", "reseeds"])
def test_a_task_that_draws_from_global_generators_is_made_repeatable(echo, flaw, caplog):
    env = echo(flaw=flaw)
    checks = ["seeds repeat", "copies are independent", "state restores exactly"]
    assert [finding.problem for finding in findings("gym:Echo-v0", only=checks)] == [None] * 3
    outer = random.getstate(), np.random.get_state()
    env.reset({0: 5})
    assert env.step(np.array([0])).reward != env.step(np.array([0])).reward
    np.testing.assert_equal((random.getstate(), np.random.get_state()), outer)
    assert not caplog.messages
