"""Rival and unlike groups of agents, and memory."""

import json

import numpy as np
import onnxruntime
import pytest
import small_teams
from core_samples import outcome
from gymnasium import spaces
from learner_toys import train

import marl_core
from marl_algo_common import export
from marl_core import UsageError, make_env
from marl_core.cli import main
from marl_env_gym.config import TaskSettings
from marl_env_gym.groups import groups_of

TEAMS = "pettingzoo:small_teams"
ZERO_SUM = {"name": TEAMS, "kwargs": {"kind": "zero-sum"}}
TAG = "pettingzoo:mpe2.simple_tag_v4"


@pytest.mark.parametrize(
    ("learner", "more"),
    [
        ("mappo", {}),
        ("mappo", {"learner.groups_share_weights": True}),
        ("qmix", {}),
        ("dqn", {}),
    ],
)
def test_rivals_each_learn_their_own_side(tmp_path, learner, more):
    result = train(tmp_path, ZERO_SUM, learner, 2_000, **more)
    observations, _ = small_teams.Pair("zero-sum").reset(seed=0)
    assert marl_core.load_agent(tmp_path).act(observations) == {"red_0": 2, "blue_0": 1}
    assert {"return/red": 0, "return/blue": 0}.items() <= result.evaluation.items()


def test_rivals_whose_names_are_alike_are_found_by_their_rewards(caplog):
    class Players(small_teams.Pair):
        possible_agents = ("player_0", "player_1")

        def rewards(self, actions):
            return {"player_0": 1.0, "player_1": -1.0}

    assert list(make_env(Players, 1, {"kwargs": {"kind": ""}}).spec.groups) == [
        "player_0",
        "player_1",
    ]
    assert "have a constant sum" in caplog.text


def test_groups_can_be_given_and_are_checked():
    hunters = ["adversary_0", "adversary_1"]
    groups = {"hunters": hunters, "others": ["adversary_2", "agent_0"]}
    assert make_env(TAG, 1, {"groups": groups}).spec.groups == {"hunters": (0, 1), "others": (2, 3)}
    assert make_env(TAG, 1, {"grouping": "one"}).spec.groups == {}
    with pytest.raises(UsageError, match="leaves out adversary_2, agent_0"):
        make_env(TAG, 1, {"groups": {"hunters": hunters}})
    with pytest.raises(UsageError, match=r"no agent 'agent_1'.*agent_0"):
        make_env(TAG, 1, {"groups": groups | {"more": ["agent_1"]}})


def test_a_group_plays_a_baseline_or_another_run(tmp_path, capsys):
    trained = train(tmp_path / "trained", ZERO_SUM, "mappo", 2_000).folder
    other = train(tmp_path / "other", ZERO_SUM, "dqn", 2_000).folder

    def red_return(*options):
        command = ["eval", str(trained), "--env", TEAMS, "--episodes", "300", "--json", *options]
        assert main(command) == 0
        return json.loads(capsys.readouterr().out)["metrics"]["return/red"]

    # A random side is right one time in three, over five steps.
    assert red_return("--play", "blue=random") == pytest.approx(10 / 3, abs=0.3)
    assert red_return("--play", "red=random") == pytest.approx(-10 / 3, abs=0.3)
    assert red_return("--play", f"blue={other}") == 0
    assert main(["eval", str(trained), "--env", TEAMS, "--play", "bleu=random"]) == 2
    assert "no group 'bleu'" in capsys.readouterr().err


def test_sampled_actions_vary_and_repeat(tmp_path):
    train(tmp_path, ZERO_SUM, "mappo", 8)
    greedy, first, second = (
        [
            one["return/red"]
            for one in marl_core.evaluate(tmp_path, env=TEAMS, sample=sample).per_episode
        ]
        for sample in (False, True, True)
    )
    assert first == second
    assert len(set(first)) > len(set(greedy))


@pytest.mark.parametrize("learner", ["ppo", "mappo"])
@pytest.mark.slow
def test_only_a_recurrent_learner_remembers_a_cue(tmp_path, learner):
    env = {"name": TEAMS, "kwargs": {"kind": "memory"}}
    more = {"buffer.discount": 0.95, "eval.episodes": 40}
    forgetful = train(tmp_path / "plain", env, learner, 4_000, **more)
    recurrent = train(tmp_path / "gru", env, learner, 4_000, **more, **{"learner.recurrent": True})
    assert forgetful.evaluation["return"] < 0.8
    assert recurrent.evaluation["return"] == 1


def test_unlike_recurrent_groups_resume_exactly_and_are_exported(tmp_path):
    more = {"learner.recurrent": True, "log_every": 100, "eval.episodes": 2}
    run = train(tmp_path / "whole", TAG, "mappo", 300, **more).folder
    train(tmp_path / "broken", TAG, "mappo", 300, **more, callback=lambda line: line["step"] < 200)
    marl_core.resume(tmp_path / "broken", progress=False)
    assert outcome(tmp_path / "broken") == outcome(run)
    shapes = export(run, tmp_path / "policy.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    agent, env = marl_core.load_agent(run), make_env(TAG)
    table, memory = env.reset({0: 0}), np.zeros((1, *shapes["memory"][1:]), np.float32)
    for _ in range(5):
        actions, memory = session.run(None, {"observation": table.features[None], "memory": memory})
        assert actions[0].tolist() == agent.act(table).tolist()
        table = env.step(actions[0]).observation


@pytest.mark.parametrize(
    ("names", "groups"),
    [
        (["cat", "mouse"], ["cat", "mouse"]),
        (["red_0_0", "red_1_0", "blue2"], ["red", "blue"]),
        (["0", "1"], []),
        (["Oslo", "Bern", "Rome", "Riga", "Kyiv"], []),
    ],
)
def test_groups_follow_the_names_less_their_numbers(names, groups):
    assert list(groups_of(names, TaskSettings())) == groups


class Unlike(small_teams.Pair):
    def __init__(self):
        super().__init__("")

    def observation_space(self, agent):
        picture = spaces.Dict(map=spaces.Box(0, 255, (4, 4), np.uint8), gear=spaces.Discrete(2))
        return picture if agent == "red_0" else spaces.Discrete(4)

    def action_space(self, agent):
        return spaces.Discrete(3, start=5) if agent == "red_0" else spaces.MultiDiscrete([2, 2])

    def observe(self, agents):
        red = {"map": np.full((4, 4), 9 * self.cue, np.uint8), "gear": self.cue}
        return {agent: red if agent == "red_0" else 2 + self.cue for agent in agents}

    def rewards(self, actions):
        self.played = actions
        return {}


def test_unlike_agents_are_each_spoken_to_in_their_own_spaces(tmp_path):
    train(tmp_path, Unlike, "ppo", 8)
    agent, env = marl_core.load_agent(tmp_path), make_env(Unlike)
    for seed in range(4):
        env.step(agent.act(env.reset({0: seed})))
        actions = agent.act(Unlike().reset(seed=seed)[0])
        np.testing.assert_equal(actions, env._simulators[0].player.task.played)
        assert all(Unlike().action_space(name).contains(x) for name, x in actions.items())
