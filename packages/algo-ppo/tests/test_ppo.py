from types import SimpleNamespace

import attrs
import numpy as np
import pytest
import torch
from torch import nn

from marl_algo_common import RolloutBuffer, RolloutSettings
from marl_algo_ppo import Mappo, Ppo, PpoSettings
from marl_core import Context, as_transition, make_env
from marl_core.testing import ToyEnv
from marl_core.toolkit import structure


@pytest.mark.parametrize("shared", [[], ["state"]])
@pytest.mark.parametrize("learner", [Ppo, Mappo])
def test_only_a_central_critic_sees_teammates(learner, shared):
    env = make_env(ToyEnv, 2, {"agents": 2, "shared": shared})
    model = learner(PpoSettings(), Context(spec=env.spec), None).model
    table = env.reset({0: 0, 1: 1})
    changed = attrs.evolve(
        table,
        features=table.features * np.float32([[1], [-1], [1], [1]]),
        shared={name: data * np.float32([[-1], [1]]) for name, data in table.shared.items()},
    )
    (actor, critic), (new_actor, new_critic) = (
        model.evaluate(model.inputs(t), None)[:2] for t in (table, changed)
    )
    assert (actor != new_actor).any(dim=1).tolist() == [False, True, False, False]
    assert (critic != new_critic).tolist() == [learner is Mappo, True, False, False]


def rolled_out(cls, spec_changes=None, **settings):
    env = make_env(ToyEnv, 4, {"agents": 2})
    context = Context(spec=attrs.evolve(env.spec, **spec_changes or {}), copies=4)
    learner = cls(
        structure(PpoSettings, settings, ""), context, RolloutBuffer(RolloutSettings(), context)
    )
    table = env.reset({copy: copy for copy in range(4)})
    for time in range(20):
        step = env.step(actions := learner.act(table))
        learner.observe(as_transition(table, actions, step))
        table, ended = step.observation, np.flatnonzero(~step.observation.running)
        if ended.size:
            table = env.reset({copy: 9 * time + copy + 4 for copy in ended})
    return learner


class Summing(nn.Module):
    """A memory without a fast path."""

    memory_size = 2

    def __init__(self, settings, spec):
        super().__init__()
        self.layer = nn.Linear(spec.size, 2)

    def forward(self, inputs, memory):
        return (memory + self.layer(inputs.flat),) * 2


@pytest.mark.parametrize("cls", [Ppo, Mappo])
@pytest.mark.parametrize(
    "settings", [{"recurrent": True}, {"encoder": "gru", "shared": True}, {"encoder": Summing}]
)
def test_training_on_sequences_sees_what_acting_did(cls, settings):
    learner = rolled_out(cls, **settings)
    batch, model = learner.buffer.sample_sequences(80, 4), learner.model
    assert (batch.lengths.sum(), batch.lengths.max(), batch.lengths.min()) == (80, 4, 1)
    assert batch.extras["memory"][2 * (batch.lengths.cumsum() - batch.lengths)].any()
    inputs, memory = model.inputs(batch.observation), torch.tensor(batch.extras["memory"])
    output, value, _ = model.evaluate(inputs, memory, batch.lengths)
    log_probability = learner.likelihood(inputs, output, torch.tensor(batch.extras["draw"]))[0]
    assert value.tolist() == pytest.approx(batch.extras["value"], abs=1e-5)
    assert log_probability.tolist() == pytest.approx(batch.extras["log_probability"], abs=1e-5)


def test_padded_dimensions_are_left_out_and_weights_touch_only_the_entropy():
    learner = rolled_out(Ppo, {"action_sizes": (1, 3)}, initial_std=1.0)
    learner.entropy = SimpleNamespace(weights=torch.tensor([2.0, 1.0, 0.0]))
    draws = torch.tensor([[0.0, 99, 99], [0, 0, 1]])
    log_probability, entropy = learner.likelihood(None, torch.zeros(2, 3), draws)
    assert log_probability.tolist() == pytest.approx([-0.918939, -3 * 0.918939 - 0.5])
    assert entropy.tolist() == pytest.approx([2 * 1.418939, 3 * 1.418939])
