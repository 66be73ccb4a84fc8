"""Saves the gradient of one update, for `test_ranks`. Each rank takes its share of one batch."""

import sys
from contextlib import ExitStack

import attrs
import numpy as np
import torch

from marl_algo_common.buffers.batches import take_steps
from marl_core import Rollouts
from marl_core.config.schema import RunConfig
from marl_core.plugins.registry import Registry
from marl_core.runtime.building import assemble
from marl_core.runtime.joining import join_ranks
from marl_core.runtime.trainer import Trainer
from marl_core.testing import ToyEnv


def gradient(learner, ranks, scope):
    registry = Registry([ToyEnv])
    layer = {
        "env": {"name": registry.name_of(ToyEnv), "agents": 3, "actions": "discrete"},
        "learner": {"name": learner, "max_gradient_norm": 0},
        "copies": 4,
    }
    parts = assemble(registry, RunConfig.resolve(registry, layer), scope)
    trainer = Trainer(parts)
    for _ in range(10):
        trainer.advance()
    batch = parts.buffer.sample(40)
    shares = np.split(
        np.arange(len(batch.terminated)), [13] if ranks.count > 1 else []
    )  # unequal on purpose
    fields, rows = take_steps(batch, shares[ranks.rank])
    own = Rollouts(**fields, advantage=batch.advantage[rows], value_target=batch.value_target[rows])
    parts.learner.context = attrs.evolve(parts.learner.context, ranks=ranks)
    parts.learner.learn(own)
    reached = (p.grad.flatten() for p in parts.learner.model.parameters() if p.grad is not None)
    return torch.cat(list(reached)).numpy()


if __name__ == "__main__":
    with ExitStack() as scope:
        ranks = join_ranks(Registry(), scope)
        gradients = {name: gradient(name, ranks, scope) for name in ("ppo", "mappo")}
        np.savez(f"{sys.argv[1]}{ranks.rank}", **gradients)
