import numpy as np
import pytest
import torch

from marl_algo_qsim import Neighbourhood, NeighbourhoodSettings
from marl_core import Context, as_transition, make_env, random_actions
from marl_core.testing import ToyEnv


def built(**values):
    env = make_env(ToyEnv, 6, {"agents": 2, "actions": "discrete"})
    table = env.reset({copy: copy for copy in range(6)})
    actions = random_actions(env.spec, table, np.random.default_rng(0))
    target = Neighbourhood(NeighbourhoodSettings(width=8, **values), Context(spec=env.spec))
    return target, as_transition(table, actions, env.step(actions))


def test_uniform_weights_on_worked_numbers(additive):
    utilities = torch.tensor([[[4.0, 2, 99], [3, 0, 0]]])
    value, stats = built(weights="uniform")[0].value(additive(utilities, utilities < 99))
    assert value.item() == pytest.approx(((7 + 5) / 2 + (7 + 4 + 4) / 3) / 2)
    assert stats["qsim/greedy_weight"] == pytest.approx((1 / 2 + 1 / 3) / 2)


def test_the_embedding_learns_and_favours_the_greedy_action(additive):
    utilities = torch.randn(6, 2, 3, generator=torch.Generator().manual_seed(0))
    target, batch = built(learning_rate=0.02)
    with torch.no_grad():
        results = [target.value(additive(utilities, batch=batch)) for _ in range(60)]
    (_, first), (value, last) = results[0], results[-1]
    assert last["loss/embedding"] < first["loss/embedding"] / 3
    assert last["qsim/greedy_weight"] > 1 / 3
    assert (value[:, 0] <= utilities.amax(dim=2).sum(dim=1) + 1e-6).all()
