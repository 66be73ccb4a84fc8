"""The contract of a policy. A learner's policies are held to it too."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np
from attrs import evolve

from marl_core.contracts.protocols import Env, Policy
from marl_core.contracts.records import Array, Observation
from marl_core.contracts.torch_generator import TorchGenerator
from marl_core.testing.cases import (
    Case,
    Subject,
    leaving_global_generators,
    require_same,
    unchanged,
)
from marl_core.testing.table_checks import require_array


def follow(
    env: Env, policy: Policy, case: Case, seeds: dict[int, int] | None = None
) -> list[tuple[Observation, Array]]:
    """What a policy saw and did, in one episode of each copy. The environment vets each action."""
    rng, torch_generator = np.random.default_rng(case.seed), TorchGenerator(case.seed)
    observation = env.reset({copy: case.seed + copy for copy in range(case.copies)} | (seeds or {}))
    memory: Array = np.zeros((len(observation.copy), policy.memory_size), np.float32)
    history: list[tuple[Observation, Array]] = []
    while observation.running.any() and len(history) < case.steps:
        shape = memory.shape
        with torch_generator:
            actions, memory = policy.act(deepcopy(observation), memory, rng)
        require_array("memory", memory, shape, "float32")
        history.append((observation, actions.copy()))
        step = env.step(actions)
        observation, memory = step.observation, memory[step.parent]
    return history


def require_independent_copies(make: Callable[[], tuple[Env, Policy]], case: Case) -> None:
    """With the same generator, copy 0's first action can't depend on what the others see."""
    case = evolve(case, steps=1)
    others = {copy: case.seed + 1000 + copy for copy in range(1, case.copies)}
    (first, expected), (second, found) = (follow(*make(), case, seeds)[0] for seeds in ({}, others))
    require_same(
        expected[first.copy == 0],
        found[second.copy == 0],
        "Copy 0's actions depend on what other copies see.",
        exact=False,
    )


def require_inputs_unchanged(env: Env, policy: Policy, case: Case) -> None:
    observation = env.reset({copy: case.seed + copy for copy in range(case.copies)})
    memory = np.zeros((len(observation.copy), policy.memory_size), np.float32)
    with unchanged("The policy", observation=observation, memory=memory):
        policy.act(observation, memory, np.random.default_rng(case.seed))


def _make(subject: Subject, case: Case) -> tuple[Env, Policy]:
    env = subject.make_env(case.copies)
    return env, subject.build(env, case.copies, case.seed)


def actions_are_legal(subject: Subject, case: Case) -> None:
    follow(*_make(subject, case), case)


def seeds_repeat(subject: Subject, case: Case) -> None:
    env, policy = _make(subject, case)
    require_same(
        follow(env, policy, case),
        follow(env, policy, case),
        "The same episodes gave other actions. Draw only from `rng`; remember only in `memory`.",
    )


def copies_are_independent(subject: Subject, case: Case) -> None:
    case = evolve(case, copies=max(case.copies, 2))
    require_independent_copies(lambda: _make(subject, case), case)


def inputs_are_not_mutated(subject: Subject, case: Case) -> None:
    require_inputs_unchanged(*_make(subject, case), case)


CHECKS = (
    actions_are_legal,
    leaving_global_generators(actions_are_legal),
    seeds_repeat,
    copies_are_independent,
    inputs_are_not_mutated,
)
