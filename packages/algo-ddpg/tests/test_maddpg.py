import attrs
import numpy as np
import pytest
import torch
from ddpg_samples import FOLLOWER, LEADER, SMALL, actors_views, filled, weights

from marl_algo_common import Replay
from marl_algo_ddpg import Iddpg, Maddpg, losses
from marl_core import Context, as_transition, make_env
from marl_core.testing import ToyEnv


def test_in_maddpg_each_learns_against_the_stored_actions(monkeypatch):
    learner, batch = filled(Maddpg)
    seen, stored = actors_views(learner, batch, monkeypatch), learner.team_batch(batch).actions
    assert torch.equal(seen[LEADER][FOLLOWER], stored[FOLLOWER])
    assert torch.equal(seen[FOLLOWER][LEADER], stored[LEADER])


@pytest.mark.parametrize(("cls", "affected"), [(Maddpg, True), (Iddpg, False)])
def test_only_a_joint_critic_depends_on_the_other_agent(cls, affected):
    (learner, batch), (twin, _) = filled(cls), filled(cls)
    action = batch.action.copy()
    action[FOLLOWER::2] = action[FOLLOWER::2][::-1]
    learner.learn(batch)
    twin.learn(attrs.evolve(batch, action=action))
    assert torch.equal(weights(learner, LEADER), weights(twin, LEADER)) != affected


def test_padding_and_the_actions_of_the_dead_change_nothing():
    (learner, batch), (twin, _) = (filled(Maddpg, action_sizes=(2, 3)) for _ in range(2))
    action = batch.action.copy()
    assert not batch.observation.acting.all()
    action[~batch.observation.acting] = action[LEADER::2, 2] = np.nan
    learner.learn(batch)
    twin.learn(attrs.evolve(batch, action=action))
    assert all(torch.equal(weights(learner, agent), weights(twin, agent)) for agent in (0, 1))


def test_time_outs_bootstrap_and_terminations_do_not():
    learner, batch = filled(Maddpg, steps=6)
    assert batch.truncated.any()
    assert batch.terminated.any()
    assert learner.team_batch(batch).continues[:, LEADER].tolist() == (~batch.terminated).tolist()


def test_noise_reverts_and_starts_afresh_with_each_episode():
    assert losses.ornstein_uhlenbeck(np.array([1.0]), 0.15, 0.2, np.array([-2.0])) == pytest.approx(
        0.45
    )
    env = make_env(ToyEnv, 8)
    context = Context(spec=env.spec, copies=8, steps=1000)
    learner = Iddpg(
        attrs.evolve(SMALL, warmup_steps=0), context, Replay(Replay.Settings(99), context)
    )
    table = env.reset({copy: copy for copy in range(8)})
    while table.running.all():
        actions = learner.act(table)
        step = env.step(actions)
        learner.observe(as_transition(table, actions, step))
        table = step.observation
    assert learner.state()["noise"].any(axis=1).tolist() == table.running.tolist()
