import torch
from ddpg_samples import FOLLOWER, LEADER, actors_views, filled, parameters_of

from marl_algo_comaddpg import CoMaddpg
from marl_algo_common import Adam


def test_the_leader_learns_second_against_the_updated_follower(monkeypatch):
    learner, batch = filled(CoMaddpg)
    data = learner.team_batch(batch)
    before = learner.model.padded_actions(data.own)[:, FOLLOWER]
    seen = actors_views(learner, batch, monkeypatch)
    after = learner.model.padded_actions(data.own)[:, FOLLOWER]
    assert list(seen) == [FOLLOWER, LEADER]
    assert torch.equal(seen[FOLLOWER][LEADER], data.actions[LEADER])
    assert torch.equal(seen[LEADER][FOLLOWER], after * data.acting[:, FOLLOWER, None])
    assert (after - before).abs().max() > 0.01


def test_no_gradient_of_the_leaders_reaches_the_follower(monkeypatch):
    learner, batch = filled(CoMaddpg)
    follower = parameters_of(learner, FOLLOWER)
    reached = []

    def watched(optimiser, loss):
        gradients = torch.autograd.grad(loss, follower, retain_graph=True, allow_unused=True)
        reached.append(any(gradient is not None for gradient in gradients))

    monkeypatch.setattr(Adam, "minimise", watched)
    learner.learn(batch)
    assert reached == [True, True, False, False]  # each one's critic, then its actor
