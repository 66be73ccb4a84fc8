"""Correct components pass every check, and each check fails for one that is broken."""

import itertools
import pkgutil
import random

import numpy as np
import pytest
from attrs import evolve
from core_samples import (
    Doubled,
    EpisodeList,
    LinearPolicy,
    Lockstep,
    Reinforce,
    RolloutList,
    Smoothed,
    StepList,
)

from marl_core import IllegalActionError, UsageError
from marl_core.builtin.random_policy import RandomPolicy
from marl_core.plugins.component import CORE_KINDS
from marl_core.testing import ContractError, ToyEnv, check, findings

CHECKS = {kind.name: pkgutil.resolve_name(kind.checks) for kind in CORE_KINDS if kind.checks}


EVERYTHING = {
    "actions": "discrete",
    "agents": 2,
    "splitting": True,
    "edges": True,
    "shared": ["state"],
    "signals": ["pay"],
}
BROKEN = []
GLOBAL = "global generators are left alone"
COUNTER = itertools.count()


@pytest.mark.parametrize(
    ("component", "kind", "settings"),
    [
        (ToyEnv, "env", {"agents": 3}),
        (ToyEnv, "env", EVERYTHING),
        (Doubled, "wrapper", {}),
        (Smoothed, "shaper", {}),
        (StepList, "buffer", {}),
        (EpisodeList, "buffer", {}),
        (RolloutList, "buffer", {}),
        (Reinforce, "learner", {}),
        (Lockstep, "learner", {}),
    ],
)
@pytest.mark.slow
def test_a_correct_component_passes(component, kind, settings):
    results = list(findings(component, kind=kind, settings=settings))
    assert [finding.problem for finding in results] == [None] * len(CHECKS[kind])


def fails(kind, title, message, **settings):
    def note(cls):
        BROKEN.append(pytest.param(cls, kind, title, message, settings, id=cls.__name__))
        return cls

    return note


class Altered(ToyEnv):
    def step(self, actions):
        return self.alter(super().step(actions))


@fails("env", "legal actions never crash", "ZeroDivisionError")
class CrashesAtTheBound(ToyEnv):
    def step(self, actions):
        self.slope = 1 / float(actions[0, 0])
        return super().step(actions)


@fails("env", "specs hold", "should hold float32")
class DoublePrecision(ToyEnv):
    def _table(self, game):
        return evolve(super()._table(game), features=game["cues"].astype(float))


@fails("env", "specs hold", "lie outside")
class OutOfBounds(ToyEnv):
    def _table(self, game):
        return evolve(super()._table(game), features=2 * game["cues"])


@fails("env", "specs hold", "past the horizon")
class Overdue(ToyEnv):
    def __init__(self, settings, copies):
        super().__init__(settings, copies)
        self.spec = evolve(self.spec, horizon=3)


@fails("env", "specs hold", "did not act was rewarded", agents=3)
class PaysTheDead(Altered):
    def alter(self, step):
        return evolve(step, reward=step.reward + 1)


@fails("env", "specs hold", "the spec declares")
class UndeclaredSignal(Altered):
    def alter(self, step):
        return evolve(step, signals={"secret": step.reward})


@fails("env", "specs hold", "no legal action", actions="discrete")
class NoLegalAction(ToyEnv):
    def _table(self, game):
        table = super()._table(game)
        return evolve(table, mask=table.mask & (game["time"] < 1))

    def step(self, actions):
        step = super().step(actions)
        self._games = [game | {"time": 0} for game in self._games]
        return step


@fails("env", "specs hold", "joins two copies", edges=True)
class EdgesAcrossCopies(Altered):
    def alter(self, step):
        edges = step.observation.edges * [1, 0]
        return evolve(step, observation=evolve(step.observation, edges=edges))


@fails("env", "ended copies wait", "Never reset in `step`")
class ResetsSilently(Altered):
    def alter(self, step):
        ended = np.flatnonzero(step.terminated | step.truncated)
        return evolve(step, observation=self.reset(dict.fromkeys(ended, 0)))


@fails("env", "time limits truncate", "time_limit=False")
class TerminatesAtTheLimit(Altered):
    def alter(self, step):
        return evolve(
            step, terminated=step.terminated | step.truncated, truncated=step.truncated & False
        )


@fails("env", "parents are valid", "copy that waits", agents=2, splitting=True)
class AllDescendFromTheFirst(Altered):
    def alter(self, step):
        firsts = np.searchsorted(step.observation.copy, step.observation.copy)
        return evolve(step, parent=step.parent[firsts])


@fails("env", GLOBAL, "`random`")
class SeedsEveryone(ToyEnv):
    def reset(self, seeds):
        random.seed(min(seeds.values()))
        return super().reset(seeds)


@fails("buffer", "specs hold", "Count finished episodes")
class CountsSteps(EpisodeList):
    def __len__(self):
        return sum(map(len, self.items))


@fails(
    "env", "legal actions never crash", "mask holds int64, and should hold bool", actions="discrete"
)
class CountsItsMask(ToyEnv):
    def _table(self, game):
        table = super()._table(game)
        return evolve(table, mask=table.mask.astype(np.int64))


@fails("buffer", GLOBAL, "`random`")
class Shuffles(StepList):
    def sample(self, size):
        random.shuffle([1, 2])
        return super().sample(size)


@fails("policy", GLOBAL, "`np.random`")
class SeedsItselfGlobally(RandomPolicy):
    def act(self, observation, memory, rng):
        return super().act(observation, memory, np.random.default_rng(np.random.randint(9)))


@fails("learner", GLOBAL, "`np.random`")
class ExploresGlobally(Reinforce):
    def act(self, observation):
        np.random.random()
        return super().act(observation)


@fails("env", "parents are valid", "another copy", splitting=True)
class ParentsCountFromZero(Altered):
    def alter(self, step):
        return evolve(step, parent=0 * step.parent)


@fails("env", "parents are valid", "its own parent", agents=2)
class SwapsTeammates(Altered):
    def alter(self, step):
        return evolve(step, parent=step.parent ^ 1)


@fails("env", GLOBAL, "`np.random`")
@fails("env", "seeds repeat", "other results")
class GlobalRandomness(ToyEnv):
    def reset(self, seeds):
        return super().reset({copy: np.random.randint(2**31) for copy in seeds})


@fails("env", "seeds repeat", "depends on those before")
class Remembers(ToyEnv):
    resets = 0

    def reset(self, seeds):
        self.resets += 1
        return super().reset({copy: seed + self.resets for copy, seed in seeds.items()})


@fails("env", "copies are independent", "among others")
class SharesReward(Altered):
    def alter(self, step):
        return evolve(step, reward=step.reward * step.reward.mean())


@fails("env", "illegal actions are refused", "above its bounds was accepted")
class Clips(ToyEnv):
    def step(self, actions):
        return super().step(actions.clip(self.spec.action.low, self.spec.action.high))


@fails("env", "illegal actions are refused", "masked action was accepted", actions="discrete")
class IgnoresMask(ToyEnv):
    def step(self, actions):
        mask = self._observe().mask
        if len(actions) == len(mask):
            actions = np.where(actions == mask.argmin(axis=1), mask.argmax(axis=1), actions)
        return super().step(actions)


@fails("env", "illegal actions are refused", "refused action changed")
class RefusesTooLate(ToyEnv):
    def step(self, actions):
        try:
            return super().step(actions)
        except IllegalActionError:
            self._games[0]["paid"] -= 1
            self._games[0]["moves"] += 1
            raise


@fails("env", "inputs are not mutated", "wrote to what it was given")
class ZeroesActions(ToyEnv):
    def step(self, actions):
        step = super().step(actions)
        actions[:] = 0
        return step


@fails("env", "inputs are not mutated", "was overwritten")
class ReusesArray(Altered):
    kept = None

    def alter(self, step):
        self.kept = step.reward if self.kept is None else self.kept
        self.kept[:] = step.reward
        return evolve(step, reward=self.kept)


@fails("env", "state restores exactly", "missing from `state`")
class ForgetsTime(ToyEnv):
    def state(self):
        return {"games": [game | {"time": 0} for game in self._games]}


@fails("env", "state restores exactly", "is a Generator")
class SavesAnObject(ToyEnv):
    def state(self):
        return super().state() | {"rng": np.random.default_rng(0)}


@fails("shaper", "specs hold", "did not act was rewarded")
class BonusForAll(Smoothed):
    def shape(self, observation, step):
        return step.reward + 1, {}


@fails("shaper", GLOBAL, "default_rng")
@fails("shaper", "seeds repeat", "other rewards")
class NoisyShaper(Smoothed):
    def shape(self, observation, step):
        return step.reward * np.random.random(), {}


@fails("shaper", "copies are independent", "depend on the other copies")
class AveragesOverCopies(Smoothed):
    def shape(self, observation, step):
        return step.reward.mean() * observation.acting, {}


@fails("shaper", "inputs are not mutated", "wrote to what it was given")
class ShapesInPlace(Smoothed):
    def shape(self, observation, step):
        return np.multiply(step.reward, 2, out=step.reward), {}


@fails("shaper", "state restores exactly", "missing from `state`")
class ForgetsTrace(Smoothed):
    def restore(self, state):
        pass


@fails("buffer", "specs hold", "must give Episodes")
class WrongKind(StepList):
    kind = "episodes"


@fails("buffer", "batches hold what was added", "came back changed")
class MergesEndings(StepList):
    def keep(self, copy, step):
        super().keep(copy, step | {"terminated": step["terminated"] | step["truncated"]})


@fails("buffer", "batches hold what was added", "only waiting")
class StoresWaitingCopies(StepList):
    def add(self, transition):
        for copy in range(len(transition.terminated)):
            self.keep(copy, self.split(transition, copy))


@fails("buffer", "batches hold what was added", "mixed with another")
class MixesEpisodes(EpisodeList):
    def keep(self, copy, step):
        super().keep(0, step)


@fails("buffer", "seeds repeat", "other batches")
class UnseededBuffer(StepList):
    def __init__(self, settings, context):
        super().__init__(settings, evolve(context, seed=next(COUNTER)))


@fails("buffer", "inputs are not mutated", "wrote to what it was given")
class ClipsRewardsInPlace(StepList):
    def add(self, transition):
        transition.reward.clip(0, 0.1, out=transition.reward)
        super().add(transition)


@fails("buffer", "state restores exactly", "missing from `state`")
class ForgetsGenerator(StepList):
    def restore(self, state):
        self.items = state["items"]


@fails("policy", "actions are legal", "IllegalActionError")
class IgnoresLimits(RandomPolicy):
    def act(self, observation, memory, rng):
        return super().act(evolve(observation, mask=None), memory, rng)


@fails("policy", "seeds repeat", "other actions")
class OwnGenerator(RandomPolicy):
    def act(self, observation, memory, rng):
        return super().act(observation, memory, np.random.default_rng(next(COUNTER)))


@fails("policy", "copies are independent", "what other copies see")
class PeeksAtOthers(RandomPolicy):
    def act(self, observation, memory, rng):
        seed = int(1e6 * np.abs(observation.features).sum())
        return super().act(observation, memory, np.random.default_rng(seed))


@fails("policy", "inputs are not mutated", "wrote to what it was given")
class BlanksObservation(RandomPolicy):
    def act(self, observation, memory, rng):
        observation.features[:] = 0
        return super().act(observation, memory, rng)


@fails("learner", "actions are legal", "IllegalActionError")
class Unclipped(Reinforce):
    def act(self, observation):
        return super().act(observation) * 3


@fails("learner", "seeds repeat", "another run")
class UnseededLearner(Reinforce):
    def __init__(self, settings, context, buffer):
        super().__init__(settings, evolve(context, seed=next(COUNTER)), buffer)


class BatchNormalised(LinearPolicy):
    def act(self, observation, memory, rng):
        return self.scaled(observation.features - observation.features.mean(axis=0)), memory


@fails("learner", "copies are independent", "what other copies see")
class NormalisesOverCopies(Reinforce):
    def policy(self):
        return BatchNormalised(self.weights, self.context.spec)


@fails("learner", "inputs are not mutated", "wrote to an array")
class ScalesInPlace(Reinforce):
    def observe(self, transition):
        transition.reward[:] *= 2
        super().observe(transition)


@fails("learner", "state restores exactly", "missing from `state`")
class ForgetsBaseline(Reinforce):
    def state(self):
        return super().state() | {"baseline": 0.0}


@fails("learner", "policies are snapshots", "changed as training went on")
class SharesWeights(Reinforce):
    def policy(self):
        return LinearPolicy(self.weights, self.context.spec)


@fails("learner", "policies are snapshots", "changed what the learner did next")
class DrawsWhenSaving(Reinforce):
    def state(self):
        self.rng.random()
        return super().state()


@fails("learner", "policies load and are adopted", "loaded policy acts differently")
class LoadsTransposed(Reinforce):
    @staticmethod
    def load_policy(settings, context, state):
        return LinearPolicy(state["weights"].T, context.spec)


@fails("learner", "policies load and are adopted", "adopted policy acts differently")
class IgnoresAdoption(Reinforce):
    def adopt(self, policy):
        pass


@fails("learner", "learns", "below 0.8")
class Descends(Reinforce):
    def observe(self, transition):
        super().observe(evolve(transition, reward=-transition.reward))


@pytest.mark.parametrize(("component", "kind", "title", "message", "settings"), BROKEN)
def test_a_broken_component_fails(component, kind, title, message, settings):
    (finding,) = findings(component, kind=kind, settings=settings, only=[title])
    assert message in (finding.problem or "it passed")


def test_every_check_is_shown_to_fail():
    shown = {(case.values[1], case.values[2].replace(" ", "_")) for case in BROKEN}
    kinds = CHECKS.keys() - {"wrapper"}  # a wrapper has an environment's checks
    assert shown == {(kind, one.__name__) for kind in kinds for one in CHECKS[kind]}


def test_check_raises_with_the_smallest_example():
    with pytest.raises(ContractError, match="copies=1, seed=0, steps=1"):
        check(ZeroesActions, kind="env")


def test_a_classs_kind_is_found_from_its_methods():
    assert {finding.kind for finding in findings(ToyEnv, only=["specs hold"])} == {"env"}
    with pytest.raises(UsageError, match="methods of no kind"):
        check(dict)
