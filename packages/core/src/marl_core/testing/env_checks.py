"""The contract of an environment or a wrapper."""

from collections.abc import Iterator
from copy import deepcopy

import numpy as np
from attrs import evolve
from gymnasium.spaces import Discrete, MultiDiscrete

from marl_core.contracts.errors import IllegalActionError
from marl_core.contracts.records import Array, EnvSpec, Observation
from marl_core.contracts.tables import random_actions, select_copy
from marl_core.runtime.metrics import metric_names
from marl_core.testing.cases import (
    Case,
    ContractError,
    Subject,
    leaving_global_generators,
    once,
    require,
    require_same,
    through_disk,
    unchanged,
)
from marl_core.testing.playing import alone, play, played, replay
from marl_core.testing.table_checks import require_array, require_valid_step, require_valid_table

_MANY, _SEVERAL = 12, 4


def legal_actions_never_crash(subject: Subject, case: Case) -> None:
    play(subject.make_env(case.copies), case)


def specs_hold(subject: Subject, case: Case) -> None:
    spec = subject.make_env(case.copies).spec
    known = set(metric_names(spec))
    require(
        {spec.score, *spec.lower_is_better} <= known, f"The score must be among {sorted(known)}."
    )
    lengths = np.zeros(case.copies, int)
    for turn in played(subject, case):
        require_valid_table(spec, turn.observation, case.copies)
        require_valid_step(spec, turn.observation, turn.step)
        lengths[list(turn.seeds)] = 0
        lengths += turn.observation.running
        overdue = turn.step.observation.running & (lengths == spec.horizon)
        require(not overdue.any(), f"An episode went on past the horizon of {spec.horizon} steps.")


def ended_copies_wait(subject: Subject, case: Case) -> None:
    for turn in played(subject, case):
        before, step = turn.observation, turn.step
        require(
            before.running[list(turn.seeds)].all(), "A copy that was just reset must be running."
        )
        ended = step.terminated | step.truncated
        require(not (ended & ~before.running).any(), "An ending must be flagged once, on its step.")
        require(
            np.array_equal(step.observation.running, before.running & ~ended),
            "`running` must be false from an episode's end until `reset`. Never reset in `step`.",
        )
        for copy in np.flatnonzero(~before.running):
            tables = select_copy(before, copy), select_copy(step.observation, copy)
            require_same(
                *tables,
                "A copy that has ended must keep its final observation. Leave it alone in `step`.",
            )


@once
def time_limits_truncate(subject: Subject, case: Case) -> None:
    """One episode may truly end on the last step, but hardly all of several."""
    spec = subject.make_env(1).spec
    if not (spec.horizon and spec.time_limit) or spec.horizon > case.steps:
        return
    env, rng = subject.make_env(_MANY), np.random.default_rng(case.seed)
    table = env.reset({copy: case.seed + copy for copy in range(_MANY)})
    for _ in range(spec.horizon):
        step = env.step(random_actions(spec, table, rng))
        table = step.observation
    require(
        step.truncated.any() or step.terminated.sum() < _SEVERAL,
        f"All {step.terminated.sum()} episodes that reached the horizon of {spec.horizon} were "
        "`terminated`, so a learner would take their last states to be worthless. Report a time "
        "limit as `truncated`. If it is the task's own end, give the spec `time_limit=False`.",
    )


def parents_are_valid(subject: Subject, case: Case) -> None:
    team = subject.make_env(case.copies).spec.team
    for turn in played(subject, case):
        old, new = turn.observation.copy, turn.step.observation.copy
        parent = require_array("parent", turn.step.parent, new.shape, "integer")
        require(
            ((parent >= 0) & (parent < len(old))).all(),
            f"The parents {parent} aren't all among the {len(old)} rows of the table before.",
        )
        require(
            np.array_equal(old[parent], new),
            "A row's parent lies in another copy. Parents count rows of the whole table.",
        )
        waiting = ~turn.observation.running
        require(
            np.array_equal(parent[waiting[new]], np.flatnonzero(waiting[old])),
            "In a copy that waits, each row must be its own parent.",
        )
        if team is not None:
            require(
                (parent == np.arange(len(old))).all(),
                "In a fixed team each row is its own parent: give np.arange(rows).",
            )


def seeds_repeat(subject: Subject, case: Case) -> None:
    env = subject.make_env(case.copies)
    turns = play(env, case)
    require_same(
        turns,
        replay(subject.make_env(case.copies), turns),
        "The same seeds and actions gave other results. Draw only from the seeds of `reset`.",
    )
    require_same(
        turns,
        replay(env, turns),
        "An episode depends on those before it. `reset` must clear everything.",
    )


def copies_are_independent(subject: Subject, case: Case) -> None:
    case = evolve(case, copies=max(case.copies, 2))
    turns = played(subject, case)
    for copy in range(case.copies):
        own = alone(turns, copy)
        require_same(
            alone(replay(subject.make_env(1), own), 0),
            own,
            f"Copy {copy} differs among others and alone. Give each its own generator and rows.",
            exact=False,
        )


def illegal_actions_are_refused(subject: Subject, case: Case) -> None:
    *earlier, last = played(subject, case)
    env, last = subject.make_env(case.copies), deepcopy(last)
    replay(env, earlier)
    if last.seeds:
        env.reset(last.seeds)
    for what, actions in _illegal_actions(env.spec, last.observation, last.actions):
        try:
            env.step(actions)
        except IllegalActionError:
            continue
        raise ContractError(f"{what} was accepted. Call marl_core.check_actions first in `step`.")
    require_same(last.step, env.step(last.actions), "A refused action changed the environment.")


def _illegal_actions(
    spec: EnvSpec, observation: Observation, legal: Array
) -> Iterator[tuple[str, Array]]:
    yield "An action too many", np.concatenate([legal, legal[:1]])
    for row in np.flatnonzero(observation.acting)[-1:]:
        wrong: dict[str, object]
        if isinstance(spec.action, Discrete):
            wrong = {"A negative action": -1, "An action past the last": spec.action.n}
            if observation.mask is not None and not observation.mask[row].all():
                wrong["A masked action"] = observation.mask[row].argmin()
        elif isinstance(spec.action, MultiDiscrete):
            wrong = {"A negative action": -1, "An action past the last": spec.action.nvec}
        else:
            wrong = {"NaN": np.nan, "An action above its bounds": 2 * np.abs(spec.action.high) + 1}
        for what, value in wrong.items():
            actions = legal.copy()
            actions[row] = value
            yield what, actions


def inputs_are_not_mutated(subject: Subject, case: Case) -> None:
    env = subject.make_env(case.copies)
    handed_out: list[object] = []
    as_received: list[object] = []
    for turn in deepcopy(played(subject, case)):
        with unchanged("The environment", seeds=turn.seeds, actions=turn.actions):
            if turn.seeds:
                handed_out.append(env.reset(turn.seeds))
                as_received.append(deepcopy(handed_out[-1]))
            handed_out.append(env.step(turn.actions))
            as_received.append(deepcopy(handed_out[-1]))
    require_same(as_received, handed_out, "An earlier result was overwritten. Return new arrays.")


def state_restores_exactly(subject: Subject, case: Case) -> None:
    turns = played(subject, evolve(case, steps=case.steps + 10))
    original, twin = subject.make_env(case.copies), subject.make_env(case.copies)
    replay(original, turns[: case.steps])
    twin.restore(through_disk(original.state()))
    rest = turns[case.steps :]
    require_same(
        replay(original, rest),
        replay(twin, rest),
        "A restored twin went on differently. Something is missing from `state` or `restore`.",
    )


CHECKS = (
    legal_actions_never_crash,
    specs_hold,
    ended_copies_wait,
    time_limits_truncate,
    parents_are_valid,
    leaving_global_generators(legal_actions_never_crash),
    seeds_repeat,
    copies_are_independent,
    illegal_actions_are_refused,
    inputs_are_not_mutated,
    state_restores_exactly,
)
