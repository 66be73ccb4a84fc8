import attrs
import numpy as np
import pytest
import torch

from marl_algo_comaddpg import CoMaddpg, DdpgSettings, Iddpg, Maddpg, losses
from marl_algo_common import Adam, Replay
from marl_core import Context, as_transition, make_env
from marl_core.testing import ToyEnv

LEADER, FOLLOWER = 0, 1
SMALL = DdpgSettings(actor_hidden=(8,), critic_hidden=(8,), actor_rate=0.1, standardise=False)


def filled(cls, steps=4, **spec_changes):
    """A learner of two agents, with steps in its buffer, and a batch of them."""
    env = make_env(ToyEnv, 8, {"agents": 2})
    context = Context(spec=attrs.evolve(env.spec, **spec_changes), copies=8, steps=1000)
    buffer = Replay(Replay.Settings(capacity=99), context)
    learner, table = cls(SMALL, context, buffer), env.reset({copy: copy for copy in range(8)})
    for _ in range(steps):
        actions = learner.act(table)
        step = env.step(actions)
        learner.observe(as_transition(table, actions, step))
        table = step.observation
    return learner, buffer.sample(64)


def weights(learner, agent):
    return torch.cat(
        [p.detach().flatten() for part in learner._online.parameters_of(agent) for p in part]
    )


def actors_views(learner, batch, monkeypatch):
    """The actions that each agent's critic was shown for its actor's step, in order."""
    seen, value = {}, learner._online.value

    def watched(agent, features, actions, frozen=False):
        if frozen:
            seen[agent] = actions
        return value(agent, features, actions, frozen)

    monkeypatch.setattr(learner._online, "value", watched)
    learner.learn(batch)
    return seen


def test_the_leader_learns_second_against_the_updated_follower(monkeypatch):
    learner, batch = filled(CoMaddpg)
    data = learner._tensors(batch)
    before = learner._online.padded_actions(data.features)[:, FOLLOWER]
    seen = actors_views(learner, batch, monkeypatch)
    after = learner._online.padded_actions(data.features)[:, FOLLOWER]
    assert list(seen) == [FOLLOWER, LEADER]
    assert torch.equal(seen[FOLLOWER][LEADER], data.actions[LEADER])
    assert torch.equal(seen[LEADER][FOLLOWER], after * data.acting[:, FOLLOWER, None])
    assert (after - before).abs().max() > 0.01


def test_no_gradient_of_the_leaders_reaches_the_follower(monkeypatch):
    learner, batch = filled(CoMaddpg)
    follower = [p for part in learner._online.parameters_of(FOLLOWER) for p in part]
    reached = []

    def watched(optimiser, losses):
        gradients = torch.autograd.grad(losses[0], follower, retain_graph=True, allow_unused=True)
        reached.append(any(gradient is not None for gradient in gradients))

    monkeypatch.setattr(Adam, "descend", watched)
    learner.learn(batch)
    assert reached == [True, True, False, False]  # each one's critic, then its actor


def test_in_maddpg_each_learns_against_the_stored_actions(monkeypatch):
    learner, batch = filled(Maddpg)
    seen, stored = actors_views(learner, batch, monkeypatch), learner._tensors(batch).actions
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
    (learner, batch), (twin, _) = (filled(CoMaddpg, action_sizes=(2, 3)) for _ in range(2))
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
    assert learner._tensors(batch).goes_on[:, LEADER].tolist() == (~batch.terminated).tolist()
    target = losses.td_target(
        torch.ones(2), torch.tensor([True, False]), torch.full((2,), 10.0), 0.95
    )
    assert target.tolist() == [10.5, 1]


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
