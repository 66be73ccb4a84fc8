"""Random play, written down so that it can be examined and repeated."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from attrs import evolve, frozen
from gymnasium.spaces import Box

from marl_core.contracts.protocols import Env
from marl_core.contracts.records import Array, EnvSpec, Observation, Step
from marl_core.contracts.tables import random_actions, rows_of, select_copy
from marl_core.testing.cases import Case, Subject
from marl_core.testing.table_checks import require_valid_table


@frozen(kw_only=True, eq=False)
class Turn:
    """The resets that came before a step, if any, and the step."""

    seeds: dict[int, int]
    observation: Observation
    actions: Array
    step: Step


def play(env: Env, case: Case) -> list[Turn]:
    """Copies that end are sometimes left waiting. Everything is copied as it arrives."""
    rng = np.random.default_rng(case.seed)
    turns: list[Turn] = []
    due: Array = np.ones(case.copies, bool)
    for _ in range(case.steps):
        seeds = {int(copy): int(rng.integers(2**32)) for copy in np.flatnonzero(due)}
        observation = deepcopy(env.reset(dict(seeds))) if seeds else turns[-1].step.observation
        if not turns:  # or a malformed table would first show as some error inside NumPy
            require_valid_table(env.spec, observation, case.copies)
        actions = _legal_actions(env.spec, observation, rng)
        step = deepcopy(env.step(actions.copy()))
        turns.append(Turn(seeds=seeds, observation=observation, actions=actions, step=step))
        waiting = ~step.observation.running
        due = waiting & (waiting.all() | (rng.random(case.copies) < 0.5))
    return turns


def played(subject: Subject, case: Case) -> list[Turn]:
    """Play a case on a new environment, and return its turns.

    The checks share the result, so give components only copies of it.
    """
    return subject.shared(_play_anew, case)


def _play_anew(subject: Subject, case: Case) -> list[Turn]:
    return play(subject.make_env(case.copies), case)


def replay(env: Env, turns: Sequence[Turn]) -> list[Turn]:
    """The same resets and actions, with what this environment makes of them."""
    again = []
    for turn in turns:
        observation = deepcopy(env.reset(dict(turn.seeds))) if turn.seeds else turn.observation
        step = deepcopy(env.step(turn.actions.copy()))
        again.append(evolve(turn, observation=observation, step=step))
    return again


def alone(turns: Sequence[Turn], copy: int) -> list[Turn]:
    """One copy's part in the turns, as if it were the only one. Signals are left out."""

    def part(turn: Turn) -> Turn:
        rows, step, own = rows_of(turn.observation, copy), turn.step, slice(copy, copy + 1)
        ended = step.terminated[copy] or step.truncated[copy]
        return Turn(
            seeds={0: turn.seeds[copy]} if copy in turn.seeds else {},
            observation=select_copy(turn.observation, copy),
            actions=turn.actions[rows],
            step=Step(
                observation=select_copy(step.observation, copy),
                parent=step.parent[rows_of(step.observation, copy)] - rows.start,
                reward=step.reward[rows],
                terminated=step.terminated[own],
                truncated=step.truncated[own],
                metrics={name: data[own] for name, data in step.metrics.items() if ended},
            ),
        )

    return [part(turn) for turn in turns]


def _legal_actions(spec: EnvSpec, observation: Observation, rng: np.random.Generator) -> Array:
    """Random ones, often at the very bounds, where mistakes hide."""
    actions, space = random_actions(spec, observation, rng), spec.action
    if isinstance(space, Box) and space.is_bounded() and rng.random() < 0.3:
        return np.where(rng.random(actions.shape) < 0.5, space.low, space.high)
    return actions
