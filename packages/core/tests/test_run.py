import json
import sys
import tomllib
from itertools import pairwise

import attrs
import numpy as np
import pytest
from core_samples import (
    CLASSES,
    Doubled,
    Lockstep,
    Reinforce,
    Smoothed,
    StepList,
    contents,
    metrics,
    outcome,
    resume,
    train,
)
from gymnasium.spaces import Discrete

import marl_core
from marl_core import Needs, NonFiniteError, UsageError
from marl_core.contracts.seeds import VALIDATION, episode_seeds
from marl_core.runtime.episodes import play_episodes
from marl_core.testing import ToyEnv


def scores(folder, name="eval/quality"):
    return {line["step"]: line[name] for line in metrics(folder) if name in line}


def test_a_run_learns_and_fills_its_folder(tmp_path):
    result = train(tmp_path, steps=1050)
    assert contents(tmp_path).keys() == {
        "config.toml",
        "run.json",
        "metrics.jsonl",
        "checkpoint.safetensors",
        "policy.safetensors",
        "best.safetensors",
    }
    quality = scores(tmp_path)
    assert list(quality) == [*range(0, 1001, 100), 1050]
    assert quality[0] < 0.7 < 0.85 < quality[1050] == result.evaluation["quality"]
    summary = json.loads((tmp_path / "run.json").read_text())
    assert (summary["format"], summary["status"], summary["step"]) == (3, "finished", 1050)
    assert summary["versions"]["numpy"] == np.__version__


def test_the_stored_configuration_repeats_the_run(tmp_path):
    train(tmp_path / "a", seed=3, shapers=[Smoothed], wrappers=[Doubled], settings={"copies": 3})
    marl_core.run(
        tmp_path / "a/config.toml", out=tmp_path / "b", components=CLASSES, progress=False
    )
    train(tmp_path / "c", seed=4, shapers=[Smoothed], wrappers=[Doubled], settings={"copies": 3})
    assert outcome(tmp_path / "a") == outcome(tmp_path / "b") != outcome(tmp_path / "c")
    assert tomllib.loads((tmp_path / "a/config.toml").read_text())["learner"]["rate"] == 0.03


def test_evaluating_and_saving_leave_training_alone(tmp_path):
    train(tmp_path / "a")
    train(tmp_path / "b", checkpoint_every=0.01, settings={"eval.every": 17, "eval.episodes": 3})
    assert outcome(tmp_path / "a")[0][0] == outcome(tmp_path / "b")[0][0]


def test_training_validation_and_scoring_use_separate_seeds(tmp_path):
    seen = {}

    class Spy(ToyEnv):
        def reset(self, seeds):
            seen.setdefault(len(self._games), set()).update(seeds.values())
            return super().reset(seeds)

    train(tmp_path, env=Spy)
    marl_core.evaluate(tmp_path, episodes=7, components=[Spy, Reinforce])
    training, scoring, validation = seen[1], seen[7], seen[10]
    assert (len(scoring), len(validation)) == (7, 10)
    assert max(scoring) < 2**30 <= min(validation) <= max(validation) < 2**31 <= min(training)


@pytest.mark.parametrize("lower", [(), ("quality",)])
def test_the_best_policy_follows_the_score_and_its_direction(tmp_path, lower):
    class Directed(ToyEnv):
        def __init__(self, settings, copies):
            super().__init__(settings, copies)
            self.spec = attrs.evolve(self.spec, lower_is_better=lower)

    result = train(tmp_path, env=Directed, steps=1000, settings={"learner.rate": 0.3})
    quality = scores(tmp_path)
    assert (
        result.best_score == quality[result.best_step] == (min if lower else max)(quality.values())
    )
    assert result.best_score != quality[1000]
    best = marl_core.load_policy(tmp_path / "best.safetensors", components=CLASSES)
    seeds = episode_seeds(0, 10, VALIDATION)
    again = play_episodes(
        marl_core.make_env(ToyEnv, 10), best, seeds, copies=10, max_steps=9, env_label=""
    )
    assert again.metrics["quality"] == result.best_score


def test_shapers_chain_for_the_learner_and_never_touch_scores(tmp_path):
    frozen = {"learner.rate": 0}
    train(tmp_path / "plain", settings=frozen)
    chain = {"shapers": [{"name": "scale", "factor": 2}, {"name": "scale", "factor": 4}]}
    train(tmp_path / "scaled", config=chain, settings=frozen)
    for name, factor in {"reward": 8, "train/return": 1, "eval/return": 1}.items():
        plain = scores(tmp_path / "plain", name)
        assert scores(tmp_path / "scaled", name) == {step: factor * v for step, v in plain.items()}


def test_a_named_shaper_replaces_the_default(tmp_path):
    class Shaped(ToyEnv):
        def __init__(self, settings, copies):
            super().__init__(settings, copies)
            self.spec = attrs.evolve(self.spec, shaper="scale")

    def used(name, **arguments):
        train(tmp_path / name, env=Shaped, steps=1, **arguments)
        return tomllib.loads((tmp_path / name / "config.toml").read_text())["shapers"]

    assert used("default") == [{"name": "scale", "factor": 1.0}]
    assert used("other", shapers=[Smoothed]) == [{"name": "local:Smoothed"}]
    assert used("none", shapers=[]) == []


def test_in_lockstep_copies_wait_and_only_running_ones_count(tmp_path):
    running = []

    class Watcher(Lockstep):
        def act(self, observation):
            running.append(int(observation.running.sum()))
            return super().act(observation)

    result = train(tmp_path, learner=Watcher)
    assert min(running) < 4
    assert all(now <= before or now == 4 for before, now in pairwise(running))
    assert result.step == sum(running) >= 300
    assert all(line["episodes"] % 4 == 0 for line in metrics(tmp_path))


def test_fine_tuning_starts_from_the_policy_and_repeats_without_it(tmp_path):
    first = train(
        tmp_path / "a", shapers=["scale"], settings={"learner.rate": 0.05, "env.agents": 2}
    )
    quiet = {"steps": 100, "components": CLASSES, "progress": False}
    marl_core.run(init_from=tmp_path / "a", out=tmp_path / "b", **quiet)
    assert scores(tmp_path / "b")[0] == first.evaluation["quality"]
    config = tomllib.loads((tmp_path / "b/config.toml").read_text())
    assert (config["learner"]["rate"], config["env"]["agents"]) == (0.05, 2)
    assert config["shapers"] == [{"name": "scale", "factor": 1.0}]
    (tmp_path / "a").rename(tmp_path / "gone")
    marl_core.run(tmp_path / "b/config.toml", out=tmp_path / "c", **quiet)
    assert outcome(tmp_path / "c") == outcome(tmp_path / "b")
    with pytest.raises(UsageError, match="a team of 3, but the policy is made for 2"):
        train(tmp_path / "d", init_from=tmp_path / "b", settings={"env.agents": 3})


class Spoiling(ToyEnv):
    steps = 0

    def step(self, actions):
        self.steps += len(actions) == 1  # evaluation has more copies
        step = super().step(actions)
        return self.spoil(step) if self.steps == 15 else step


class NanReward(Spoiling):
    def spoil(self, step):
        return attrs.evolve(step, reward=step.reward * np.nan)


class InfiniteFeature(Spoiling):
    def spoil(self, step):
        step.observation.features[0, 2] = np.inf
        return step


class NanLoss(Reinforce):
    updates = 0

    def update(self):
        self.updates += 1
        return super().update() | {"loss": np.nan if self.updates == 15 else 0}


class NanWeights(NanLoss):
    def update(self):
        if np.isnan(super().update()["loss"]):
            self.weights[1, 1] = np.nan
        return {}


@pytest.mark.parametrize(
    ("part", "origin"),
    [
        ({"env": NanReward}, r"NaN in reward\[0\] from the env 'local:NanReward'"),
        ({"env": InfiniteFeature}, r"Infinity in observation\[0, 2\] from the env"),
        ({"learner": NanLoss}, "NaN in 'loss' from the learner 'local:NanLoss'"),
        ({"learner": NanWeights}, r"NaN in weights\[1, 1\] from the learner"),
    ],
)
def test_a_nan_stops_the_run_and_keeps_the_last_good_checkpoint(tmp_path, part, origin):
    with pytest.raises(NonFiniteError, match=origin + ".*at step 15\\..*from step 14"):
        train(tmp_path, checkpoint_every=0, **part)
    assert json.loads((tmp_path / "run.json").read_text())["status"] == "failed"
    classes = [*CLASSES, *part.values()]
    assert np.isfinite(marl_core.load_policy(tmp_path, components=classes).weights).all()


class WantsEpisodes(Reinforce):
    needs = Needs(batches="episodes")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"buffer": StepList}, "uses no buffer"),
        ({"learner": WantsEpisodes}, "needs a buffer of episodes, but none is named"),
        ({"learner": WantsEpisodes, "buffer": StepList}, "gives transitions"),
        ({"settings": {"eval.env.agents": 2}}, r"\[eval.env\] has a team of 2"),
        ({"settings": {"eval.env.agent": 2}}, "Did you mean 'agents'"),
        ({"env": object()}, "by name or as a class"),
    ],
)
def test_what_does_not_fit_is_refused_before_anything_is_written(tmp_path, arguments, message):
    with pytest.raises(UsageError, match=message):
        train(tmp_path / "run", **arguments)
    assert not (tmp_path / "run").exists()


def test_environments_are_closed(tmp_path):
    closed = []

    class Closable(ToyEnv):
        def close(self):
            closed.append(len(self._games))

    train(tmp_path, env=Closable, steps=1)
    resume(tmp_path, components=[Closable, Reinforce])
    marl_core.evaluate(tmp_path, episodes=3, components=[Closable, Reinforce])
    assert closed == [10, 1, 10, 1, 3]


def test_a_used_folder_is_never_written_to(tmp_path):
    train(tmp_path / "run")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("precious")
    for folder in (tmp_path / "run", tmp_path / "mine"):
        before = contents(folder)
        with pytest.raises(UsageError, match="already in use"):
            train(folder)
        assert contents(folder) == before
    assert resume(tmp_path / "run").step == 300


@pytest.mark.parametrize("moment", ["__init__", "step"])
def test_a_components_exit_is_a_failure(tmp_path, moment):
    quitting = type("Quitting", (ToyEnv,), {moment: lambda *arguments: sys.exit(0)})
    with pytest.raises(RuntimeError, match=r"called sys.exit\(0\)"):
        train(tmp_path, env=quitting)
    with pytest.raises(RuntimeError, match=r"called sys.exit\(0\)"):
        marl_core.evaluate("random", env=quitting)
    assert moment == "__init__" or marl_core.read_run(tmp_path).result.status == "failed"


def test_a_policy_that_never_changed_is_said_to_have_learned_nothing(tmp_path, caplog):
    assert train(tmp_path / "a").learned
    assert not caplog.messages
    train(tmp_path / "b", settings={"learner.rate": 0})
    result = resume(tmp_path / "b", steps=310)
    assert result.learned is False
    assert result.notices == caplog.messages[-1:]
    assert "learned nothing" in result.notices[0]


def test_an_action_space_with_a_start_is_refused(tmp_path):
    class Shifted(ToyEnv):
        def __init__(self, settings, copies):
            super().__init__(settings, copies)
            self.spec = attrs.evolve(self.spec, action=Discrete(3, start=1))

    with pytest.raises(UsageError, match="an index from 0"):
        marl_core.make_env(Shifted)


def test_a_sweeps_file_is_sent_to_its_own_command():
    with pytest.raises(UsageError, match="is for `marl-core sweep`"):
        marl_core.run({"sweep": {"seed": [0, 1]}})
