import attrs
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from hypothesis import given, settings
from hypothesis import strategies as st

from marl_core import (
    EnvSpec,
    IllegalActionError,
    check_actions,
    make_env,
    random_actions,
    team_table,
)
from marl_core.testing import ToyEnv
from marl_core.toolkit import select_copy, stack_copies


def test_a_team_table_shares_its_arrays():
    features = np.zeros((2, 3, 4), np.float32)
    table = team_table(features, np.array([True, False]))
    assert np.shares_memory(table.features, features)
    assert table.copy.tolist() == [0, 0, 0, 1, 1, 1]
    assert table.acting.tolist() == [True] * 3 + [False] * 3


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(1, 4), st.integers(0, 1000))
def test_stacking_undoes_selecting(copies, seed):
    form = {
        "actions": "discrete",
        "agents": 3,
        "splitting": True,
        "edges": True,
        "shared": ["state"],
    }
    env = make_env(ToyEnv, copies, form)
    table = env.reset({copy: seed + copy for copy in range(copies)})
    table = env.step(random_actions(env.spec, table, np.random.default_rng(seed))).observation
    again = stack_copies([select_copy(table, copy) for copy in range(copies)])
    np.testing.assert_equal(attrs.asdict(again), attrs.asdict(table))


def test_only_acting_rows_need_legal_actions():
    spec = EnvSpec(observation=Box(-1, 1, (1,)), action=Discrete(5), team=2, masked=True)
    mask = np.array([[[True, False, True], [False, False, False]]])
    table = team_table(
        np.zeros((1, 2, 1)), np.array([True]), active=np.array([[True, False]]), mask=mask
    )
    check_actions(spec, table, np.array([2, 99]))
    for action in (1, 3, -1):
        with pytest.raises(IllegalActionError, match=r"row 0 \(copy 0\) is not in \[0, 2\]"):
            check_actions(spec, table, np.array([action, 0]))
    with pytest.raises(IllegalActionError, match="integers"):
        check_actions(spec, table, np.array([0.0, 0.0]))


def test_random_actions_keep_to_one_sided_bounds():
    space = Box(np.float32([0, -np.inf, 5]), np.float32([np.inf, np.inf, 6]))
    table = team_table(np.zeros((500, 1, 1)), np.ones(500, bool))
    actions = random_actions(
        EnvSpec(observation=Box(-1, 1, (1,)), action=space), table, np.random.default_rng(0)
    )
    assert all(space.contains(action) for action in actions)
    assert (actions.std(axis=0) > 0.2).all()
