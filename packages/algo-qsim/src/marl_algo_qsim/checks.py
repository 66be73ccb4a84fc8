"""The contract of `similarity`."""

from typing import Any

import numpy as np
import torch

from marl_algo_common import action_size, checks_for, finite
from marl_algo_qsim.candidates import Candidates
from marl_core import EnvSpec, Transition
from marl_core.testing import require, unchanged

_COUNT = 4


def _use(similarity: Any, spec: EnvSpec, step: Transition, number: int) -> object:
    table, rng, size = step.next_observation, np.random.default_rng(number), action_size(spec)
    shape = len(table.copy) // (spec.team or 1), _COUNT, spec.team or 1
    free, discrete = table.active.reshape(shape[::2]), bool(spec.choice_counts)
    actions = rng.integers(size, size=shape) if discrete else rng.random((*shape, size), np.float32)
    chances = rng.dirichlet(np.ones(size), shape[::2]).astype(np.float32)
    candidates = Candidates(
        batch=step,
        actions=torch.from_numpy(actions),
        free=torch.from_numpy(free if discrete else free[..., None].repeat(size, axis=2)),
        values=torch.from_numpy(rng.random((*shape[:2], 1), np.float32)),
        probabilities=torch.from_numpy(chances) if discrete else None,
        bandwidth=1.0,
        adaptive=True,
    )
    with unchanged("The similarity", candidates=[actions, chances]), torch.no_grad():
        result, stats = similarity.similarities(candidates)
    require(
        result.shape == (*shape[:2], _COUNT),
        f"It gave shape {list(result.shape)}, not [steps, K, K].",
    )
    require(result.min() >= 0 and result.max() <= 1 + 1e-5, "Similarities must lie from 0 to 1.")
    return finite(result, stats)


CHECKS = checks_for(_use)
