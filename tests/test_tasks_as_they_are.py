"""A user's task as a class or a function, with its wrappers, its spaces and its own metrics."""

import sys
from functools import partial

import gymnasium
import numpy as np
import onnxruntime
import pixel_tasks
import pytest
import small_tasks
import small_teams
from core_samples import outcome
from gymnasium import spaces, wrappers
from learner_toys import train

import marl_core
from marl_algo_common import export
from marl_core import UsageError, make_env
from marl_core.cli import main
from marl_core.toolkit import plan


def stacked_cartpole():
    return wrappers.FrameStackObservation(gymnasium.make("CartPole-v1"), 3)


class Costly(small_tasks.Base):
    def reward(self, action):
        self.energy = float(action)
        return 0.0

    def info(self):
        return {"energy": self.energy + self.time, "note": "text"} if self.time else {}


@pytest.mark.parametrize(
    ("env", "features"),
    [
        (small_tasks.Shifted, 1),
        (stacked_cartpole, 12),
        (lambda: small_teams.Pair("memory"), 2),
    ],
)
def test_a_class_or_a_function_trains_resumes_and_is_evaluated(tmp_path, env, features):
    train(tmp_path / "whole", env, "ppo", 400)
    stop = {"log_every": 1_000, "callback": lambda line: False}
    assert train(tmp_path / "broken", env, "ppo", 400, **stop).status == "interrupted"
    marl_core.resume(tmp_path / "broken", components=[env], progress=False)
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")
    assert marl_core.evaluate(tmp_path / "whole", components=[env], episodes=2).episodes == 2
    assert marl_core.load_agent(tmp_path / "whole").spec.observation.shape == (features,)


ONE = small_tasks.Shifted()


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (lambda: None, "gave NoneType, which is no environment"),
        (lambda: gymnasium.make_vec("CartPole-v1"), "Make one task, not a vector"),
        (lambda size: None, "missing a required argument: 'size'"),
        ({"name": "gym:CartPole-v1", "wrappers": ["NormalizeReward"]}, "scores would be wrong"),
        (lambda: ONE, "the same task at each call"),
        ({"name": "gym:pixel_tasks:Mirrored-v0", "keys": ["camra"]}, "no key 'camra'.*camera"),
        ({"name": "gym:CartPole-v1", "wrappers": ["TimeAware"]}, "TimeAwareObservation"),
        ({"name": "gym:CartPole-v1", "wrappers": ["FrameStackObservation"]}, "stack_size"),
        ({"name": Costly, "metrics": ["enrgy"]}, "never gave 'enrgy'.*energy"),
        ({"name": Costly, "metrics": ["note"]}, "a metric is one number"),
        ({"name": Costly, "score": "energy"}, "must also be in env.metrics"),
        ({"name": "gym:CartPole-v1", "groups": {"a": ["b"]}}, "has no groups"),
        ("pettingzoo:mpe2.simple_tag_v1", "Use pettingzoo:mpe2.simple_tag_v4"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, env, message):
    with pytest.raises(UsageError, match=message):
        train(tmp_path / "run", env, "ppo", 10)
    assert not any(tmp_path.iterdir())


def test_named_wrappers_give_what_the_same_wrappers_give_in_code():
    settings = {"wrappers": [{"name": "FrameStackObservation", "stack_size": 3}]}
    env, task = make_env("gym:CartPole-v1", 1, settings), stacked_cartpole()
    env.reset({0: 5}), task.reset(seed=5)
    seen = env.step(np.array([1])).observation.features[0]
    np.testing.assert_array_equal(seen, task.step(1)[0].ravel())


def test_keys_pick_parts_and_text_is_left_out_with_a_notice(caplog):
    picked = make_env("gym:pixel_tasks:Mirrored-v0", 1, {"keys": ["switch", "camera"]}).spec
    assert (list(picked.parts), picked.observation.shape) == (["camera", "switch"], (2,))
    pytest.importorskip("minigrid")
    assert list(make_env("gym:MiniGrid-Empty-6x6-v0").spec.parts) == ["direction", "image"]
    assert "Text is left out of the observations" in caplog.text


@pytest.mark.parametrize("name", ["mpe2.simple_tag_v4", "mpe/simple_tag-v4"])
def test_pettingzoo_tasks_load_by_module_and_by_id(name):
    assert make_env(f"pettingzoo:{name}").spec.groups == {"adversary": (0, 1, 2), "agent": (3,)}


def test_values_from_info_are_logged_plotted_and_can_be_the_score(tmp_path, monkeypatch):
    monkeypatch.setenv("MARL_REPORT", "1")
    env = {"name": Costly, "metrics": ["energy"], "score": "energy/sum", "lower_is_better": True}
    result = train(tmp_path, env, "ppo", 200)
    action = marl_core.load_agent(tmp_path).act([0.0])
    expected = {
        "energy": 30 + action,
        "energy/sum": 465 + 30 * action,
        "energy/mean": 15.5 + action,
    }
    assert expected.items() <= result.evaluation.items()
    assert (result.score, result.lower_is_better) == ("energy/sum", list(expected))
    assert "Evaluated energy<" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("task", "count"), [("TwoChoices", 6), ("WholeNumber", 5)])
@pytest.mark.parametrize("learner", ["dqn", "ppo"])
def test_tuples_of_choices_and_integer_boxes_are_choices(tmp_path, task, count, learner):
    train(tmp_path, f"gym:small_tasks:{task}-v0", learner, 200)
    agent = marl_core.load_agent(tmp_path)
    assert np.prod(agent.spec.choice_counts) == count
    assert getattr(small_tasks, task).action_space.contains(agent.act([0.0]))


def test_ppo_has_a_head_for_each_part_of_an_action(tmp_path):
    result = train(
        tmp_path / "ppo", small_tasks.ManyChoices, "ppo", 3_000, **{"buffer.discount": 0}
    )
    assert result.evaluation["return"] == 30
    with pytest.raises(UsageError, match=r"390,625.*ppo"):
        train(tmp_path / "dqn", small_tasks.ManyChoices, "dqn", 10)


class Guarded(small_tasks.Base):
    """It pays for the highest choices, of which each part's last is masked."""

    action_space = spaces.MultiDiscrete([3, 4])

    def info(self):
        return {"action_mask": (np.int8([1, 1, 0]), np.int8([1, 1, 1, 0]))}

    def reward(self, action):
        assert (action < [2, 3]).all()
        return float(action.sum())


@pytest.mark.parametrize("learner", ["dqn", "ppo"])
def test_each_part_keeps_to_its_mask(tmp_path, learner):
    assert train(tmp_path, Guarded, learner, 2_000).evaluation["return"] == 90
    agent, mask = marl_core.load_agent(tmp_path), Guarded().info()["action_mask"]
    assert agent.act([0.0], mask).tolist() == agent.act([0.0], np.hstack(mask)).tolist() == [1, 2]


class Nested(pixel_tasks.Mirrored):
    action_space = spaces.Dict(
        gear=spaces.Discrete(3, start=-1), lights=spaces.Box(0, 4, (2,), np.int64)
    )

    def reward(self, action):
        assert self.action_space.contains(action)
        return float(action["gear"] == self.half)

    def step(self, action):
        observation, reward, *_ = super().step(action)
        return observation, reward, self.np_random.random() < 0.2, False, {}


@pytest.mark.parametrize("learner", ["dqn", "ppo"])
def test_the_agent_and_the_exported_file_speak_the_tasks_own_spaces(tmp_path, learner):
    run = train(tmp_path / "run", Nested, learner, 300).folder
    export(run, tmp_path / "policy.onnx")
    agent, task = marl_core.load_agent(run), Nested()
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    for seed in range(8):
        observation, _ = task.reset(seed=seed)
        action = agent.act(observation)
        assert task.action_space.contains(action)
        batch = {name: np.asarray(part)[None] for name, part in observation.items()}
        gear, lights = session.run(["action/gear", "action/lights"], batch)
        assert (gear[0], lights[0].tolist()) == (action["gear"], action["lights"].tolist())


def test_a_function_is_named_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "import gymnasium\ndef make(): return gymnasium.make('CartPole-v1')"
    (tmp_path / "own_maker.py").write_text(source)
    assert (
        main(
            ["run", "--env", "own_maker:make", "--learner", "ppo", "--steps", "16", "--out", "run"]
        )
        == 0
    )
    assert main(["eval", "run", "--episodes", "1"]) == 2
    assert main(["eval", "run", "--episodes", "1", "--import", "own_maker"]) == 0


class Sized(small_tasks.Base):
    def __init__(self, length=3):
        self.length = length


def closure(length):
    return lambda: Sized(length)


@pytest.mark.parametrize("variant", [lambda length: partial(Sized, length=length), closure])
def test_a_run_opens_only_with_the_values_that_its_task_was_made_with(tmp_path, variant):
    train(tmp_path, variant(7), "ppo", 8)
    assert marl_core.evaluate(tmp_path, components=[variant(7)]).metrics["length"] == 7
    for other in (variant(8), Sized, __name__):
        with pytest.raises(UsageError, match="with the same values"):
            marl_core.resume(tmp_path, steps=16, components=[other])


@pytest.mark.parametrize("env", ["edited:Task", "edited:make", "gym:edited:Edited-v0"])
def test_a_sweep_notices_that_the_tasks_code_has_changed(tmp_path, monkeypatch, env):
    monkeypatch.chdir(tmp_path)
    plans = []
    for length in (3, 3, 44):
        (tmp_path / "edited.py").write_text(
            f"import gymnasium, small_tasks  # {len(plans) * 'x'}\n"
            f"class Task(small_tasks.Base): length = {length}\n"
            "def make(): return Task()\n"
            "gymnasium.register('Edited-v0', Task)\n"
        )
        sys.modules.pop("edited", None), gymnasium.registry.pop("Edited-v0", None)
        plans.append(plan({"env": env, "learner": "ppo"}).source_digest)
    assert plans[0] == plans[1] != plans[2]


def test_nested_values_of_info_are_reached():
    task = type("Task", (small_tasks.Base,), {"info": lambda self: {"cost": {"fuel": self.time}}})
    scores = marl_core.evaluate("random", env=task, settings={"env.metrics": ["cost/fuel"]})
    assert scores.metrics["cost/fuel"] == 30


@pytest.mark.parametrize("flatten", [False, True])
def test_a_flattened_task_is_still_spoken_to_in_its_own_form(tmp_path, flatten):
    train(tmp_path, {"name": "gym:pixel_tasks:Mirrored-v0", "flatten": flatten}, "dqn", 8)
    agent, env = (
        marl_core.load_agent(tmp_path),
        make_env(pixel_tasks.Mirrored, 1, {"flatten": flatten}),
    )
    for seed in range(6):
        assert agent.act(pixel_tasks.Mirrored().reset(seed=seed)[0]) == agent.act(
            env.reset({0: seed})
        )
