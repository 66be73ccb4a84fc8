import attrs
import numpy as np
import pytest
import torch

from marl_algo_ppo import Mappo, Ppo, PpoSettings
from marl_core import make_env
from marl_core.testing import ToyEnv


@pytest.mark.parametrize("shared", [[], ["state"]])
@pytest.mark.parametrize("learner", [Ppo, Mappo])
def test_only_a_central_critic_sees_teammates(learner, shared):
    env = make_env(ToyEnv, 2, {"agents": 2, "shared": shared})
    model = learner.make_model(PpoSettings(), env.spec, torch.Generator().manual_seed(0))
    table = env.reset({0: 0, 1: 1})
    changed = attrs.evolve(
        table,
        features=table.features * np.float32([[1], [-1], [1], [1]]),
        shared={name: data * np.float32([[-1], [1]]) for name, data in table.shared.items()},
    )
    (actor, critic), (new_actor, new_critic) = (
        model.both_outputs(model.inputs(t)) for t in (table, changed)
    )
    assert (actor != new_actor).any(dim=1).tolist() == [False, True, False, False]
    assert (critic != new_critic).tolist() == [learner is Mappo, True, False, False]
