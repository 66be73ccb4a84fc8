import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from marl_algo_common import PrioritisedReplay
from marl_algo_common.buffers.priority_tree import PriorityTree
from marl_core import Context, as_transition, make_env, random_actions
from marl_core.storage import archive
from marl_core.testing import ToyEnv

FORM = {"actions": "discrete", "edges": True}


def replay(steps, **values):
    env = make_env(ToyEnv, 1, FORM)
    buffer = PrioritisedReplay(
        PrioritisedReplay.Settings(**values), Context(spec=env.spec, steps=4)
    )
    for seed in range(steps):
        table = env.reset({0: seed})
        actions = random_actions(env.spec, table, np.random.default_rng(0))
        buffer.add(as_transition(table, actions, env.step(actions)))
    return buffer


def test_draws_follow_priorities_and_weights_undo_them():
    buffer = replay(2, priority_exponent=0.5, initial_correction=0)
    buffer.prioritise(np.array([0, 1]), np.array([1.0, 16.0]))
    batch = buffer.sample(1000)
    assert batch.keys.mean() == pytest.approx(0.8, abs=0.04)
    assert batch.weights == pytest.approx(np.where(batch.keys, 0.5, 1))  # β is ½ half-way


def test_the_oldest_steps_give_way_and_late_feedback_is_ignored():
    buffer = replay(5, capacity=2)
    buffer.prioritise(np.array([2]), np.array([1e9]))
    assert np.bincount(buffer.sample(200).keys)[3:] == pytest.approx([100, 100], abs=30)
    assert 1 < len(replay(50, megabytes=0.001)) < 15


def test_its_state_has_as_many_arrays_however_many_steps_it_holds():
    few, many = (archive.flatten(replay(steps).state())[1] for steps in (2, 200))
    assert few.keys() == many.keys()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(1, 10_000), st.integers(0, 99))
def test_the_tree_draws_in_proportion_and_knows_its_maximum(slots, seed):
    rng, tree, plain = np.random.default_rng(seed), PriorityTree(slots), np.zeros(slots)
    for count in (30, 3, 30):
        some = rng.permutation(slots)[:count]
        plain[some] = tree[some] = rng.random(len(some))
    if slots > 1:
        top = np.array([plain.argmax()])
        plain[top] = tree[top] = 0.0
    shares = np.bincount(tree.draw(20_000, rng), minlength=slots) / 20_000
    assert tree.max() == plain.max()
    assert not shares[plain == 0].any()
    assert shares == pytest.approx(plain / plain.sum(), abs=0.015)
