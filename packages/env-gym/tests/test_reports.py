"""Masks and success, in each of the places where tasks put them."""

import sys
import types

import gymnasium
import numpy as np
import pytest
import small_tasks
from gymnasium import spaces

import marl_core
from marl_core import UsageError, make_env
from marl_core.testing import check

small_teams = pytest.importorskip("small_teams")  # it needs PettingZoo

LEGAL = np.array([0, 1, 1], np.int8)
BOX = spaces.Box(-1, 1, (1,))


class Strict(small_tasks.Base):
    """It fails on an illegal action, so that probing with one would show."""

    def reward(self, action):
        assert action != 0
        return 0.0


class InInfo(Strict):
    def info(self):
        return {"action_mask": LEGAL}


class Undeclared(Strict):
    def observe(self):
        return {"observation": super().observe(), "action_mask": LEGAL}


class Declared(Undeclared):
    observation_space = spaces.Dict(observation=BOX, action_mask=spaces.MultiBinary(3))


class ByMethod(Strict):
    def action_masks(self):
        return [False, True, True]


@pytest.fixture
def named(monkeypatch):
    """Registers a task's class, or a team's, and gives its name."""

    def register(cls, **attributes):
        task = type("Task", (cls,), attributes)
        if not issubclass(cls, gymnasium.Env):
            monkeypatch.setitem(sys.modules, "team", types.SimpleNamespace(parallel_env=task))
            return "pettingzoo:team"
        spec = gymnasium.envs.registration.EnvSpec("Task-v0", task)
        monkeypatch.setitem(gymnasium.registry, "Task-v0", spec)
        return "gym:Task-v0"

    return register


def played(name, kind=None, **options):
    settings = {"env.kwargs.kind": kind} if kind else {}
    return marl_core.evaluate("random", env=name, settings=settings, **options).metrics


@pytest.mark.parametrize("task", [InInfo, Undeclared, Declared, ByMethod])
def test_a_single_agents_mask_is_read(named, task):
    assert make_env(named(task)).reset({0: 0}).mask.tolist() == [[False, True, True]]
    assert played(named(task))["length"] == 30


def test_random_play_respects_the_masks_of_the_small_task_and_of_taxi():
    assert played("gym:small_tasks:Masked-v0")["return"] == 0
    taxi = next(name for name in gymnasium.registry if name.startswith("Taxi-"))
    assert played(f"gym:{taxi}")["return"] >= -200  # an illegal pick-up would cost 10


@pytest.mark.parametrize("mask", [[1, 0, 0, 1, 1], ([1, 0], [0, 1, 1]), [0, 1, 1, 0, 0, 0]])
def test_the_masks_of_several_choices_combine(named, mask):
    space = spaces.MultiDiscrete([2, 3])
    name = named(small_tasks.Base, action_space=space, action_masks=lambda self: mask)
    apart = len(mask) != 6  # a flag for each combination can't be split by part
    found = np.flatnonzero(make_env(name).reset({0: 0}).mask).tolist()
    assert found == ([0, 3, 4] if apart else [1, 2])
    combined = make_env(name, 1, {"flatten": True})
    assert np.flatnonzero(combined.reset({0: 0}).mask).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("mask", "message"), [([1, 1], "one flag for each"), ([0] * 3, "no legal")]
)
def test_a_mask_that_cannot_be_right_is_refused(named, mask, message):
    with pytest.raises(UsageError, match=message):
        make_env(named(small_tasks.Base, action_masks=lambda self: mask))


def test_a_team_may_declare_only_its_inner_observation(named):
    def observe(self, agents):
        return {agent: {"observation": (1, 0), "action_mask": [0, 1, 1]} for agent in agents}

    name = named(small_teams.Pair, seen=spaces.MultiDiscrete([2, 2]), observe=observe)
    table = make_env(name, 1, {"kwargs": {"kind": ""}}).reset({0: 0})
    assert table.features.tolist() == [[0, 1, 1, 0]] * 2
    assert table.mask.tolist() == [[False, True, True]] * 2


def test_success_that_is_given_only_at_the_end_counts():
    assert make_env("gym:small_tasks:LateSuccess-v0").spec.score == "success"
    assert played("gym:small_tasks:LateSuccess-v0")["success"] == 1
    assert "success" not in played("gym:small_tasks:Shifted-v0")


def test_success_that_the_probe_never_saw_counts_and_silence_is_a_failure(named):
    def info(self):
        won = self.time == self.length and self.np_random_seed > 1 and self.np_random_seed % 2
        return {"is_success": True} if won else {}

    name = named(small_tasks.Base, info=info, length=3)
    evaluation = marl_core.evaluate("random", env=name, episodes=20, settings={"eval.copies": 1})
    assert 0 < evaluation.metrics["success"] == np.mean(np.array(evaluation.seeds) % 2) < 1
    check(name)


@pytest.mark.parametrize(("winners", "share"), [(["red_0", "blue_0"], 1), (["red_0"], 0.5)])
def test_a_teams_success_is_the_share_of_its_agents(named, winners, share):
    def step(self, actions):
        *rest, infos = small_teams.Pair.step(self, actions)
        return *rest, infos if self.agents else {a: {"is_success": a in winners} for a in infos}

    metrics = played(named(small_teams.Pair, step=step), "plain")
    assert metrics["success"] == metrics["final_success"] == share


@pytest.mark.parametrize("kind", ["state-attribute", "paid-late"])
@pytest.mark.slow
def test_every_reward_of_a_small_team_counts(kind):
    assert played("pettingzoo:small_teams", kind)["return"] == 20
    check("pettingzoo:small_teams", settings={"kwargs.kind": kind})


def test_a_wrapped_task_may_have_a_state_attribute():
    pytest.importorskip("pygame")
    assert played("pettingzoo:pettingzoo.classic.rps_v2")["length"] == 15
