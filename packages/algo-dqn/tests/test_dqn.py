import numpy as np
import pytest
import torch

from marl_algo_common import PrioritisedReplay
from marl_algo_dqn import Dqn, DqnSettings
from marl_algo_dqn.networks import dueling_values
from marl_core import Context, as_transition, make_env
from marl_core.testing import ToyEnv
from marl_core.toolkit import structure


def stepped(form, **settings):
    """A learner whose target network gives 1, 2 and 3, and whose online one prefers them less."""
    env = make_env(ToyEnv, 8, {"actions": "discrete", **form})
    context = Context(spec=env.spec, copies=8, steps=10_000)
    buffer = PrioritisedReplay(PrioritisedReplay.Settings(), context)
    values = {"hidden": [4], "dueling": False, "discount": 0.5} | settings
    learner, table = (
        Dqn(structure(DqnSettings, values, ""), context, buffer),
        env.reset({n: n for n in range(8)}),
    )
    for _ in range(3):
        step = env.step(actions := learner.act(table))
        learner.observe(as_transition(table, actions, step))
        table = step.observation
    for model, q in ((learner.model, [3.0, 2, 1]), (learner.target_network.network, [1.0, 2, 3])):
        model.q.head[0].weight.data[:], model.q.head[0].bias.data = 0, torch.tensor(q)
    return learner, buffer.sample(200)


def test_dueling():
    assert dueling_values(torch.tensor([[10.0, 1.0, 3.0]])).tolist() == [[9, 11]]


@pytest.mark.parametrize("double_q", [True, False])
@pytest.mark.parametrize(
    "form", [{}, {"agents": 3}, {"agents": 2, "splitting": True, "edges": True}]
)
def test_the_target_sums_the_best_legal_values_of_living_children(form, double_q):
    learner, batch = stepped(form, double_q=double_q)
    after, expected = batch.next_observation, batch.reward.copy()
    assert batch.terminated.any()
    for row in np.flatnonzero(after.active & ~batch.terminated[after.copy]):
        legal = 1 + np.flatnonzero(after.mask[row])
        expected[batch.parent[row]] += 0.5 * (legal.min() if double_q else legal.max())
    assert learner.td_target(batch).tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("loss", "expected"), [("huber", [0.125, 2.5]), ("squared", [0.25, 9])])
def test_the_losses(loss, expected):
    learner, _ = stepped({}, loss=loss)
    assert learner.losses(torch.tensor([0.5, -3]), torch.zeros(2), None).tolist() == expected
