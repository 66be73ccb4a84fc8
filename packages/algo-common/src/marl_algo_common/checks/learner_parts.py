"""The contracts of `target`, `after-update` and `entropy`.

Each kind has a way to be used on one step of random play, which gives all that it produced.
"""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from attrs import evolve
from torch import Tensor, nn

from marl_algo_common.after_update import AfterUpdate, TrainedNetwork, Update
from marl_algo_common.entropy import EntropyWeights
from marl_algo_common.equations.masks import masked
from marl_algo_common.layers.dense import mlp
from marl_algo_common.models.model import action_size
from marl_algo_common.models.target_network import TargetNetwork
from marl_algo_common.optimisers import Adam
from marl_algo_common.targets import Successors, Target
from marl_core import Array, EnvSpec, Stats, Transition, as_transition
from marl_core.testing import (
    Case,
    Check,
    Subject,
    leaving_global_generators,
    played,
    require,
    require_same,
    through_disk,
    unchanged,
)
from marl_core.toolkit import TorchGenerator

_ALL = slice(None)
Use = Callable[[Any, EnvSpec, Transition, int], object]


def _use_target(target: Target, spec: EnvSpec, step: Transition, number: int) -> object:
    """Values are the sum of random utilities or, for continuous actions, of their squares."""
    table, rng = step.next_observation, np.random.default_rng(number)
    agents = spec.team or 1
    shape = (len(table.copy) // agents, agents, action_size(spec))
    scores = torch.from_numpy(rng.uniform(-1, 1, shape).astype(np.float32))
    free = torch.from_numpy(table.active.reshape(shape[:2]))
    legal = None if table.mask is None else torch.from_numpy(table.mask).view(shape)

    def values(actions: Tensor) -> Tensor:
        if legal is None:
            require(actions.abs().max() <= 1, "It asked the value of an action outside [−1, 1].")
            return actions.square().sum(dim=(2, 3))[..., None]
        return scores.gather(2, actions.mT).sum(dim=1)[..., None]

    successors = Successors(
        batch=step,
        greedy=scores if legal is None else masked(scores, legal).argmax(dim=2),
        free=free[..., None].expand(shape) if legal is None else free,
        chooser=values,
        evaluator=values,
        utilities=None if legal is None else scores,
        legal=legal,
        progress=number / 100,
    )
    given = [x.numpy() for x in (successors.greedy, scores, successors.free)]
    with unchanged("The target", successors=given), torch.no_grad():
        value, stats = target.value(successors)
    require(
        value.shape == (shape[0], 1),
        f"Its value has shape {list(value.shape)}, and should have {[shape[0], 1]}.",
    )
    return finite(value, stats)


def _use_after_update(part: AfterUpdate, spec: EnvSpec, step: Transition, number: int) -> object:
    with TorchGenerator(number):
        actor, critic = mlp((3, 4, 2)), mlp((3, 4, 1))
        x = torch.randn(5, 3)
    model = nn.ModuleList([actor, critic])
    optimiser = Adam(model.parameters(), 0.1)
    optimiser.minimise([actor(x).sum(), critic(x).sum()])
    networks = [
        TrainedNetwork(actor, optimiser, acts=True),
        TrainedNetwork(critic, optimiser, TargetNetwork(critic).network),
    ]
    update = Update(networks=networks, count=number + 1, previous=number, progress=number / 40)
    stats = part.after_update(update)
    return finite(nn.utils.parameters_to_vector(model.parameters()), stats)


def _use_entropy(part: EntropyWeights, spec: EnvSpec, step: Transition, number: int) -> object:
    with unchanged("It", transition=step):
        stats = part.observe(step)
    shape = (action_size(spec),)
    require(part.weights.shape == shape, f"Its weights must have shape {list(shape)}.")
    require((part.weights >= 0).all(), "A weight is negative.")
    return finite(part.weights, stats)


def finite(result: Tensor, stats: Stats) -> tuple[Array, Stats]:
    """Fail a check unless a part's result and statistics are finite, and return them as arrays."""
    require(result.isfinite().all(), "Its result holds NaN or infinity.")
    require(all(map(math.isfinite, stats.values())), f"It logs NaN or infinity: {stats}.")
    return result.detach().numpy().copy(), stats


class _Player:
    """A component, with the generator that a run would give it."""

    def __init__(self, use: Use, subject: Subject, case: Case) -> None:
        env, self.generator = subject.make_env(case.copies), TorchGenerator(case.seed)
        with self.generator:
            self.part = subject.build(env, case.copies, case.seed)
        turns = deepcopy(played(subject, evolve(case, steps=case.steps + 10)))
        self._steps = [as_transition(t.observation, t.actions, t.step) for t in turns]
        self._use, self._spec = use, env.spec

    def play(self, steps: slice = _ALL) -> list[object]:
        with self.generator:
            numbered = list(enumerate(self._steps))[steps]
            return [self._use(self.part, self._spec, step, number) for number, step in numbered]


def checks_for(use: Use) -> tuple[Check, ...]:
    """Return the checks for a kind of part, given a function that uses such a part once."""

    def results_are_well_formed(subject: Subject, case: Case) -> None:
        _Player(use, subject, case).play()

    def seeds_repeat(subject: Subject, case: Case) -> None:
        first, second = (_Player(use, subject, case).play() for _ in range(2))
        require_same(first, second, "The same seed gave other results. Draw from `context.seed`.")

    def state_restores_exactly(subject: Subject, case: Case) -> None:
        original, twin = (_Player(use, subject, case) for _ in range(2))
        original.play(slice(case.steps))
        twin.part.restore(through_disk(original.part.state()))
        twin.generator.restore(original.generator.state())
        require_same(
            original.play(slice(case.steps, None)),
            twin.play(slice(case.steps, None)),
            "A restored twin went on differently. Something is missing from `state` or `restore`.",
        )

    leaves_generators = leaving_global_generators(results_are_well_formed)
    return results_are_well_formed, leaves_generators, seeds_repeat, state_restores_exactly


TARGET_CHECKS = checks_for(_use_target)
AFTER_UPDATE_CHECKS = checks_for(_use_after_update)
ENTROPY_CHECKS = checks_for(_use_entropy)
