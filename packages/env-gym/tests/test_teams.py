import sys
import types

import numpy as np
import pytest
from gymnasium import spaces

from marl_core import UsageError, make_env, random_actions
from marl_core.testing import check

FORAGING = "gym:Foraging-2s-8x8-2p-2f-coop-v3"


class Relay:
    """ "short" dies on step 1, and "long" is cut off on step 3."""

    metadata, possible_agents = {}, ["short", "long"]

    def __init__(self, stuck=False, boxes=False):
        self.stuck, self.boxes, self.unwrapped = stuck, boxes, self

    def observation_space(self, agent):
        seen = spaces.Box(0, 9, (len(agent) - 3,))
        return spaces.Dict(observation=seen, action_mask=spaces.MultiBinary(len(agent) - 2))

    def action_space(self, agent):
        size = len(agent) - 2
        return spaces.Box(0, size, (size,)) if self.boxes else spaces.Discrete(size, start=5)

    def seen(self):
        return {
            agent: {"observation": np.full(len(agent) - 3, self.time + 1.0)}
            | {
                "action_mask": None
                if self.boxes
                else np.arange(len(agent) - 2) >= 1 + 9 * self.stuck
            }
            for agent in self.agents
        }

    def reset(self, seed=None):
        self.agents, self.time = list(self.possible_agents), 0
        return self.seen(), {}

    def step(self, actions):
        assert list(actions) == self.agents
        self.time += 1
        seen, paid = self.seen(), {agent: np.sum(action) for agent, action in actions.items()}
        self.agents = ["long"] * (self.time < 3)
        return seen, paid, {"short": True}, {"long": self.time == 3}, {}

    def close(self):
        pass


@pytest.fixture(autouse=True)
def _modules(monkeypatch):
    monkeypatch.setitem(sys.modules, "relay", types.SimpleNamespace(parallel_env=Relay))
    monkeypatch.setitem(sys.modules, "turns", types.SimpleNamespace(env=Relay))


def test_unequal_spaces_masks_deaths_and_time_limits():
    env = make_env("pettingzoo:relay")
    assert (env.spec.observation_sizes, env.spec.action_sizes) == ((2, 1), (3, 2))
    table = env.reset({0: 0})
    assert table.features.tolist() == [[1, 1], [1, 0]]
    assert table.mask.tolist() == [[False, True, True], [False, True, False]]
    first, second, last = (env.step(np.array([2, 1])) for _ in range(3))
    assert (first.reward.tolist(), second.reward.tolist()) == ([7, 6], [0, 6])
    assert first.observation.active.tolist() == last.observation.active.tolist() == [False, True]
    assert (last.truncated[0], last.terminated[0], last.observation.features[1, 0]) == (
        True,
        False,
        4,
    )
    check("pettingzoo:relay")


class Informal(Relay):
    """It has no metadata, a dict for a state, and masks only in the infos of its steps."""

    metadata = property()

    def __init__(self, since=1, counted=("short", "long")):
        super().__init__()
        self.since, self.counted = since, counted

    def observation_space(self, agent):
        return super().observation_space(agent)["observation"]

    def seen(self):
        return {agent: seen["observation"] for agent, seen in super().seen().items()}

    def step(self, actions):
        *rest, _ = super().step(actions)
        return *rest, {"long": {"action_mask": [0, 1]}} if self.time >= self.since else {}

    def state(self):
        return {agent: [self.time] for agent in self.counted or self.agents}


def test_late_masks_and_odd_states_are_read_or_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "informal", types.SimpleNamespace(parallel_env=Informal))
    monkeypatch.setattr(Informal, "action_space", lambda self, agent: spaces.Discrete(2))
    env = make_env("pettingzoo:informal")
    env.reset({0: 0})
    table = env.step(np.array([0, 0])).observation
    assert (table.mask[1].tolist(), table.shared["state"].tolist()) == ([False, True], [[1, 1]])
    for kwargs, message in (({"since": 2}, "only later"), ({"counted": []}, "changes in size")):
        with pytest.raises(UsageError, match=message):
            make_env("pettingzoo:informal", 1, {"kwargs": kwargs})


def test_actions_with_different_bounds_are_scaled_from_one_range():
    env = make_env("pettingzoo:relay", 1, {"kwargs": {"boxes": True}})
    env.reset({0: 0})
    assert env.step(np.array([[-1, 0, 1], [1, 1, -1]], np.float32)).reward.tolist() == [4.5, 4]


@pytest.mark.parametrize(
    ("name", "kwargs", "message"),
    [
        ("turns", {}, "turn-based"),
        ("absent_module", {}, "could not be imported"),
        ("relay", {"stuck": True}, "'short' is alive but has no legal action"),
        ("relay", {"colour": 1}, "fails with env.kwargs"),
    ],
)
def test_what_cannot_be_played_is_refused(name, kwargs, message):
    with pytest.raises(UsageError, match=message):
        make_env(f"pettingzoo:{name}", 1, {"kwargs": kwargs})


def test_spread_matches_the_task_itself():
    task = pytest.importorskip("mpe2.simple_spread_v4").parallel_env()
    env = make_env("pettingzoo:mpe2.simple_spread_v4")
    task.reset(seed=4)
    env.reset({0: 4})
    for _ in range(25):
        seen, paid, *_ = task.step(dict(zip(task.agents, (1, 2, 3), strict=True)))
        step = env.step(np.array([1, 2, 3]))
    assert step.observation.features.tolist() == [row.tolist() for row in seen.values()]
    assert step.observation.shared["state"][0].tolist() == task.state().tolist()
    assert (step.reward.tolist(), step.truncated[0]) == (list(paid.values()), True)


@pytest.mark.parametrize(
    ("module", "name", "horizon"),
    [("lbforaging", FORAGING, 50), ("rware", "gym:rware-tiny-2ag-v2", 500)],
)
def test_their_time_limits_are_truncations_and_episodes_repeat(module, name, horizon):
    pytest.importorskip(module)
    env, endings = make_env(name), []
    assert (env.spec.team, env.spec.horizon) == (2, horizon)
    for _ in range(2):
        table, rng = env.reset({0: 0}), np.random.default_rng(0)
        for _ in range(horizon):
            step = env.step(random_actions(env.spec, table, rng))
        assert (step.truncated[0], step.terminated[0]) == (True, False)
        endings.append(step.observation.features.tolist())
    assert endings[0] == endings[1]


def test_only_a_users_own_module_must_be_named_again():
    from marl_env_gym import PettingZooEnv

    names = "mpe2.simple_spread_v4", "pettingzoo.sisl.pursuit_v4", "mine", "mpe2x.simple_v1"
    assert list(map(PettingZooEnv.imports_module, names)) == [False, False, True, True]
