"""The contract of a reward shaper."""

from collections.abc import Sequence
from copy import deepcopy

from attrs import evolve

from marl_core.contracts.plain_data import Stats
from marl_core.contracts.protocols import RewardShaper
from marl_core.contracts.records import Array
from marl_core.runtime import nan_checks
from marl_core.testing.cases import (
    Case,
    Subject,
    leaving_global_generators,
    require_same,
    through_disk,
    unchanged,
)
from marl_core.testing.playing import Turn, alone, played, replay
from marl_core.testing.table_checks import require_valid_reward


def _prepare(subject: Subject, case: Case) -> tuple[list[Turn], RewardShaper, RewardShaper]:
    env = subject.make_env(case.copies)
    first, second = (subject.build(env, case.copies, case.seed) for _ in range(2))
    return played(subject, case), first, second


def _shape(shaper: RewardShaper, turns: Sequence[Turn]) -> list[tuple[Array, Stats]]:
    return [deepcopy(shaper.shape(turn.observation, turn.step)) for turn in deepcopy(turns)]


def specs_hold(subject: Subject, case: Case) -> None:
    (turns, shaper, _), spec = _prepare(subject, case), subject.make_env(1).spec
    for turn, (reward, stats) in zip(turns, _shape(shaper, turns), strict=True):
        require_valid_reward(spec, turn.observation, reward)
        nan_checks.require_finite_stats("the shaper", stats)


def seeds_repeat(subject: Subject, case: Case) -> None:
    turns, first, second = _prepare(subject, case)
    require_same(
        _shape(first, turns),
        _shape(second, turns),
        "The same steps gave other rewards. Draw only from `context.seed`.",
    )


def copies_are_independent(subject: Subject, case: Case) -> None:
    case = evolve(case, copies=max(case.copies, 2))
    turns, shaper, _ = _prepare(subject, case)
    together = [reward for reward, _ in _shape(shaper, turns)]
    for copy in range(case.copies):
        env = subject.make_env(1)
        by_itself = _shape(subject.build(env, 1, case.seed), replay(env, alone(turns, copy)))
        require_same(
            [reward for reward, _ in by_itself],
            [r[turn.observation.copy == copy] for r, turn in zip(together, turns, strict=True)],
            f"Copy {copy}'s rewards depend on the other copies. Reduce over `observation.copy`.",
            exact=False,
        )


def inputs_are_not_mutated(subject: Subject, case: Case) -> None:
    turns, shaper, _ = _prepare(subject, case)
    turns = deepcopy(turns)
    with unchanged("The shaper", turns=turns):
        for turn in turns:
            shaper.shape(turn.observation, turn.step)


def state_restores_exactly(subject: Subject, case: Case) -> None:
    turns, original, twin = _prepare(subject, evolve(case, steps=case.steps + 10))
    _shape(original, turns[: case.steps])
    twin.restore(through_disk(original.state()))
    rest = turns[case.steps :]
    require_same(
        _shape(original, rest),
        _shape(twin, rest),
        "A restored twin gave other rewards. Something is missing from `state` or `restore`.",
    )


CHECKS = (
    specs_hold,
    leaving_global_generators(specs_hold),
    seeds_repeat,
    copies_are_independent,
    inputs_are_not_mutated,
    state_restores_exactly,
)
