"""Users' own Gymnasium and PettingZoo tasks, with real learners."""

import json
import sys
import types

import gymnasium
import numpy as np
import onnxruntime
import pytest
import small_tasks
import small_teams
import torch
from gymnasium import spaces
from learner_toys import train

import marl_core
from marl_algo_common import export
from marl_core.cli import main


@pytest.fixture
def team(monkeypatch):
    def register(**attributes):
        task = type("Task", (small_teams.Pair,), attributes)
        monkeypatch.setitem(sys.modules, "team", types.SimpleNamespace(parallel_env=task))
        return {"name": "pettingzoo:team", "kwargs": {"kind": "paid-late"}}

    return register


def test_a_trained_agent_gives_the_tasks_own_action(tmp_path):
    train(tmp_path, "gym:small_tasks:Shifted-v0", "ppo", 1_000)
    assert marl_core.load_agent(tmp_path).act([0.0]) == 0


@pytest.mark.parametrize(
    "own",
    [
        [spaces.Discrete(3, start=-1)],
        [spaces.MultiDiscrete([2, 3], start=[5, 10])],
        [spaces.Box(-1, 2, (2, 2))],
        [spaces.Discrete(3, start=7), spaces.Discrete(2)],
        [spaces.Box(10, 11, (2,)), spaces.Box(-0.3, 0.1, (2,))],
    ],
    ids=str,
)
def test_the_agent_and_the_exported_file_give_what_the_task_was_given(
    tmp_path, monkeypatch, team, own
):
    given = []
    if len(own) == 1:
        task = type(
            "Task",
            (small_tasks.Base,),
            {"action_space": own[0], "reward": lambda self, action: given.append(action) or 0},
        )
        spec = gymnasium.envs.registration.EnvSpec("Task-v0", task)
        monkeypatch.setitem(gymnasium.registry, "Task-v0", spec)
        env = {"name": "gym:Task-v0"}
    else:
        env = team(
            action_space=lambda self, agent: own[self.possible_agents.index(agent)],
            rewards=lambda self, actions: given.append(list(actions.values())) or {},
        )
    run = train(tmp_path / "run", env, "ppo", 1).folder
    world = marl_core.make_env(env.pop("name"), 1, env)
    table, agent = world.reset({0: 0}), marl_core.load_agent(run)
    world.step(agent.act(table))
    features = table.features[0] if len(own) == 1 else table.features
    mask = {} if table.mask is None else {"mask": table.mask[None]}
    np.testing.assert_allclose(agent.act(features, table.mask), given[-1], atol=1e-6, strict=False)
    assert np.shape(agent.act(features, table.mask)) == np.shape(given[-1])
    export(run, tmp_path / "policy.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    (exported,) = session.run(None, {"observation": features[None], **mask})
    assert exported.shape == (1, *np.shape(given[-1]))
    np.testing.assert_allclose(exported[0], given[-1], atol=1e-5)


def test_the_hosts_torch_settings_are_left_as_they_were(tmp_path):
    before, seen = torch.get_num_threads(), []
    torch.set_num_threads(3)
    try:
        train(tmp_path, "gym:Pendulum-v1", "ppo", 1)
        marl_core.evaluate(
            tmp_path, episodes=1, watch=lambda _: seen.append(torch.get_num_threads())
        )
        marl_core.load_agent(tmp_path).act([0, 0, 0])
        assert (set(seen), torch.get_num_threads()) == ({1}, 3)
    finally:
        torch.set_num_threads(before)


def test_ppo_learns_an_unbounded_action(tmp_path, monkeypatch):
    monkeypatch.setattr(small_tasks.Unbounded, "reward", lambda self, action: -abs(action[0] - 3))
    train(tmp_path, "gym:small_tasks:Unbounded-v0", "ppo", 6_000, **{"buffer.discount": 0})
    assert marl_core.load_agent(tmp_path).act([0.0]) == pytest.approx([3], abs=0.3)


@pytest.mark.parametrize(
    ("learner", "buffer"),
    [
        ("ppo", None),
        ("mappo", None),
        ("iql", None),
        ("vdn", None),
        ("iddpg", "replay"),
        ("maddpg", "prioritised"),
    ],
)
@pytest.mark.slow
def test_an_agent_learns_from_a_reward_that_comes_after_it_has_left(
    tmp_path, team, learner, buffer
):
    def rewards(self, actions):
        if self.time == 2:  # blue's last action should match the cue, which it then no longer sees
            self.right = (np.sum(actions["blue_0"]) > 0.5) == self.cue
        return {"blue_0": float(self.time == 4 and self.right)}

    def observe(self, agents):
        return {
            a: np.float32([(2 * self.cue - 1) * (a == "blue_0"), self.time / 5]) for a in agents
        }

    choices = spaces.Box(0, 1, (1,)) if buffer else spaces.Discrete(2)
    env = team(rewards=rewards, observe=observe, choices=choices)
    more = {"buffer.name": buffer, "learner.saturation_penalty": 0.03} if buffer else {}
    more |= {"learner.discount": 0.9} if "ppo" not in learner else {}
    result = train(tmp_path, env, learner, 3_000, **more, **{"eval.episodes": 20})
    assert result.evaluation["return"] == 1


@pytest.mark.parametrize("learner", ["dqn", "ppo", "qmix"])
def test_a_run_on_a_task_that_does_not_repeat_is_resumed_and_says_so(tmp_path, caplog, learner):
    env = "gym:small_tasks:LateNoise-v0"
    first = train(tmp_path, env, learner, 4 * (2 * 30 + 28), log_every=4)
    assert first.exact
    result = marl_core.resume(tmp_path, steps=700, env=env, progress=False)
    assert (result.status, result.exact, result.learned) == ("finished", False, True)
    assert "no longer exact" in result.notices[0] in caplog.messages
    lines = marl_core.read_run(tmp_path).metrics
    assert {line["train/length"] for line in lines if "train/length" in line} == {30}
    assert not marl_core.resume(tmp_path, env=env, progress=False).exact


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--env gym:small_tasks:Endless-v0 --learner qmix --steps 2000", "give it a time limit"),
        ("--env gym:CartPole-v1 --learner ppo --steps 2000", "at step 2,048"),
        ("--env gym:CartPole-v1 --learner dqn --steps 900", "at step 2,004"),
        ("--env gym:Pendulum-v1 --learner sac --steps 50", "at step 1,001"),
        ("--env cvrp --learner pomo --steps 2000 --set env.starts=1", "two or more"),
    ],
)
def test_a_run_that_made_no_update_says_so_and_why(tmp_path, capsys, options, reason):
    quick = ["--set", "eval.max_steps=20", "--set", "eval.episodes=2", "--out", str(tmp_path)]
    assert main(["run", *options.split(), *quick]) == 0
    summary = json.loads((tmp_path / "run.json").read_text())
    assert summary["learned"] is False
    assert reason in summary["notices"][0] in capsys.readouterr().out
