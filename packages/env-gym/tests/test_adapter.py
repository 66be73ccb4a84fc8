import importlib.util
import random

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from PIL import Image

import marl_core
from marl_core import UsageError, make_env
from marl_core.testing import findings


class Echo(gymnasium.Env):
    """Shows the spaces that it is given, and notes the actions that it gets."""

    actions = []

    def __init__(self, observations=None, actions=None, ends_at=None, flaw=None):
        self.observation_space = observations or spaces.Box(0, 9, (1,))
        self.action_space = actions or spaces.Discrete(2)
        self.ends_at, self.flaw, self.episodes = ends_at, flaw, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episodes += self.flaw == "remembers"
        self.observation_space.seed(None if self.flaw == "unseeded" else seed + self.episodes)
        if self.flaw == "reseeds":
            np.random.seed(seed)
        self.time = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        Echo.actions.append(action)
        self.time += 1
        return (
            self.observation_space.sample(),
            np.random.normal() + random.random() if self.flaw in ("global", "reseeds") else 1.0,
            self.time == self.ends_at,
            False,
            {"is_success": self.time == 2},
        )


@pytest.fixture
def echo():
    def make(copies=1, **kwargs):
        gymnasium.registry.pop("Echo-v0", None)
        gymnasium.register("Echo-v0", Echo, max_episode_steps=3, kwargs=kwargs)
        return make_env("gym:Echo-v0", copies)

    yield make
    gymnasium.registry.pop("Echo-v0", None)


def test_it_gives_what_gymnasium_gives():
    env = make_env("gym:Pendulum-v1", 1, {"kwargs": {"g": 1.6}, "max_episode_steps": 5})
    plain = gymnasium.make("Pendulum-v1", g=1.6)
    np.testing.assert_array_equal(env.reset({0: 7}).features[0], plain.reset(seed=7)[0])
    for time in range(1, 6):
        action = np.float32([time / 3])
        step, (observation, reward, *_) = env.step(action[None]), plain.step(action)
        np.testing.assert_array_equal(step.observation.features[0], observation)
        assert (step.reward[0], step.terminated[0], step.truncated[0]) == (reward, False, time == 5)


def test_a_true_ending_on_the_last_step_is_a_termination(echo):
    env = echo(ends_at=3)
    env.reset({0: 0})
    *_, last = (env.step(np.array([0])) for _ in range(3))
    assert (last.terminated[0], last.truncated[0]) == (True, False)
    assert (last.metrics["success"][0], last.metrics["final_success"][0]) == (1, 0)
    assert env.spec.score == "success"


def test_dict_observations_are_flattened(echo):
    space = spaces.Dict(
        a=spaces.Box(2, 2, (2, 2)), b=spaces.Tuple([spaces.Discrete(1), spaces.Box(5, 5)])
    )
    assert echo(observations=space).reset({0: 0}).features.tolist() == [[2, 2, 2, 2, 1, 5]]


@pytest.mark.parametrize(
    ("space", "action", "received"),
    [
        (spaces.Discrete(3, start=-1), 0, -1),
        (spaces.MultiDiscrete([2, 3], start=[0, 10]), 5, [1, 12]),
        (spaces.MultiBinary(3), 6, [1, 1, 0]),
        (spaces.Box(0, 4, (2, 2)), np.float32([1, 2, 3, 4]), [[1, 2], [3, 4]]),
        (spaces.Box(0, 0.1, (1,), np.float64), np.float32([0.1]), [0.1]),
        (
            spaces.Dict(a=spaces.Box(0, 1), b=spaces.Box(0, 2)),
            np.float32([1, 2]),
            {"a": [1], "b": [2]},
        ),
    ],
)
def test_actions_reach_the_task_in_its_own_form(echo, space, action, received):
    env = echo(actions=space)
    env.reset({0: 0})
    env.step(np.array([action]))
    np.testing.assert_equal(Echo.actions[-1], received)


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"observations": spaces.Sequence(spaces.Discrete(2))}, "no fixed size"),
        ({"actions": spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1)])}, "neither choices nor"),
        ({"actions": spaces.MultiBinary(70)}, "the limit is 65,536"),
    ],
)
def test_spaces_that_do_not_flatten_are_refused(echo, kwargs, message):
    with pytest.raises(UsageError, match=message):
        echo(**kwargs)


def test_a_task_that_remembers_is_rebuilt_for_each_episode(echo, caplog):
    env = echo(flaw="remembers")
    first, _, again = (env.reset({0: seed}).features for seed in (1, 2, 1))
    assert first == again
    assert not caplog.messages


@pytest.mark.parametrize("flaw", ["global", "reseeds"])
def test_a_task_that_draws_from_global_generators_is_made_repeatable(echo, flaw, caplog):
    env = echo(flaw=flaw)
    checks = ["seeds repeat", "copies are independent", "state restores exactly"]
    assert [finding.problem for finding in findings("gym:Echo-v0", only=checks)] == [None] * 3
    outer = random.getstate(), np.random.get_state()
    env.reset({0: 5})
    assert env.step(np.array([0])).reward != env.step(np.array([0])).reward
    np.testing.assert_equal((random.getstate(), np.random.get_state()), outer)
    assert not caplog.messages


def test_a_gymnasium_class_is_pointed_to_its_adapter():
    with pytest.raises(UsageError, match="is a Gymnasium task"):
        make_env(Echo)


def test_an_unseeded_task_is_announced_and_never_restored_wrongly(echo, caplog):
    env = echo(flaw="unseeded")
    assert "can't be repeated" in caplog.text
    env.reset({0: 1})
    with pytest.raises(UsageError, match="did not reach the saved observation"):
        echo(flaw="unseeded").restore(env.state())


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("gym:Pendulom-v1", {}, "Did you mean 'gym:Pendulum-v1'"),
        ("gym:Pendulum", {}, "Did you mean 'gym:Pendulum-v1'"),
        ("gym:", {}, "no task ''"),
        ("Pendulum-v1", {}, "gym:Pendulum-v1"),
        ("gym:no_such_module:X-v0", {}, "'no_such_module' could not be imported"),
        ("gym:Pendulum-v1", {"kwargs": {"gravity": 1}}, "unexpected keyword argument 'gravity'"),
        ("gym:Pendulum-v1", {"kwargs": {"g": "strong"}}, "env.kwargs {'g': 'strong'}"),
        ("gym:Pendulum-v1", {"kwargs": {"g": None}}, "'env.kwargs.g' is None"),
        ("gym:Pendulum-v1", {"kwargs": {"g": [np.nan]}}, "configuration can't hold"),
        ("gym:Pendulum-v1", {"g": 1}, "env.kwargs.g"),
    ],
)
def test_a_wrong_name_or_argument_is_explained(name, settings, message):
    with pytest.raises(UsageError, match=message):
        make_env(name, 1, settings)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("gym:HalfCheetah-v5", r"pip install 'gymnasium\[mujoco\]'"),
        ("gym:LunarLander-v3", r"pip install 'gymnasium\[box2d\]'"),
        ("gym:dm_control/cheetah-run-v0", "pip install 'dm-control.*shimmy"),
        ("gym:metaworld-sparse/reach-v3", "pip install 'metaworld"),
    ],
)
def test_a_missing_extra_gives_its_install_command(monkeypatch, name, command):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=command):
        make_env(name)


def test_a_task_draws_its_episode(tmp_path, monkeypatch):
    pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    options = {"env": "gym:Pendulum-v1", "episodes": 2, "settings": {"env.max_episode_steps": 8}}
    assert marl_core.evaluate("random", record=tmp_path, **options) == marl_core.evaluate(
        "random", **options
    )
    with Image.open(tmp_path / "episode-0000.gif") as animation:
        assert (animation.n_frames, animation.info["duration"]) == (9, 50)


def test_a_task_that_cannot_draw_is_still_recorded(echo, tmp_path, caplog):
    echo()
    marl_core.evaluate("random", env="gym:Echo-v0", episodes=1, record=tmp_path)
    assert [path.suffix for path in tmp_path.iterdir()] == [".npz"]
    assert "no 'rgb_array' render mode" in caplog.text
