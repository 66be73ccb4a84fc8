import lingam
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lingam.utils import make_prior_knowledge

from marl_algo_ace.causal_fit import action_effects, causal_weights, unconstrained_effects

EFFECTS = np.array([0.8, 0.0, -1.5])


def transitions(seed=0, rows=600):
    """Actions depend on states, as under a policy, and the reward on both."""
    rng = np.random.default_rng(seed)
    states = rng.uniform(-1, 1, (rows, 4))
    actions = 0.5 * states[:, :3] + rng.uniform(-1, 1, (rows, 3))
    return states, actions, actions @ EFFECTS + 2 * states[:, 1] + rng.uniform(-0.3, 0.3, rows)


def test_worked_weights():
    assert causal_weights(np.log([1.0, 3.0])) == pytest.approx([0.5, 1.5])
    assert causal_weights(np.array([7.0])).tolist() == [1.0]
    assert causal_weights(np.array([1e4, 0.0])).tolist() == [2.0, 0.0]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=20))
def test_weights_average_one_and_keep_the_order(effects):
    weights = causal_weights(np.array(effects))
    assert weights.mean() == pytest.approx(1)
    assert (np.diff(weights[np.argsort(effects)]) >= 0).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_shortcut_matches_direct_lingam_with_a_sink_prior(seed):
    states, actions, rewards = transitions(seed)
    prior = make_prior_knowledge(8, sink_variables=[7])
    model = lingam.DirectLiNGAM(prior_knowledge=prior).fit(
        np.column_stack([states, actions, rewards])
    )
    expected = model.adjacency_matrix_[7, 4:7]
    assert expected == pytest.approx(EFFECTS, abs=0.05)
    for full in (False, True):
        found = action_effects(states, actions, rewards, full=full)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("full", [False, True])
def test_constant_and_repeated_columns_change_nothing(full):
    states, actions, rewards = transitions()
    padded = np.column_stack(
        [0 * rewards, states, 0 * rewards + 0.7, states[:, 1], states.sum(axis=1)]
    )
    found = action_effects(padded, np.column_stack([0 * rewards + 1, actions]), rewards, full=full)
    assert found == pytest.approx([0, *action_effects(states, actions, rewards)], abs=1e-9)


def test_a_constant_reward_has_no_causes():
    states, actions, rewards = transitions()
    assert not action_effects(states, actions, 0 * rewards + 0.1, standardised=True).any()


@pytest.mark.parametrize("rows", [9, 64, 600])
def test_a_reward_without_noise_is_fitted(rows):
    states, actions, _ = transitions(rows=rows)
    assert action_effects(states, actions, actions[:, 1]) == pytest.approx([0, 1, 0], abs=1e-9)


def test_standardised_effects_ignore_the_rewards_scale():
    states, actions, rewards = transitions()
    raw = action_effects(states, actions, rewards)
    assert action_effects(states, actions, 100 * rewards) == pytest.approx(100 * raw)
    standardised = action_effects(states, actions, 100 * rewards, standardised=True)
    assert standardised == pytest.approx(raw * actions.std(axis=0) / rewards.std())


def test_the_unconstrained_fit_gives_nothing_to_an_action_that_follows_the_reward():
    states, actions, rewards = transitions(rows=2_000)
    follower = 2 * rewards + np.random.default_rng(1).uniform(-1, 1, len(rewards))
    found = unconstrained_effects(states, np.column_stack([actions, follower]), rewards)
    assert found[:3] == pytest.approx(EFFECTS, abs=0.05)
    assert found[3] == 0
