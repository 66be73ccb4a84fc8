"""Any idea on any learner, and parts of the user's own."""

import re
import shutil
from copy import deepcopy
from pathlib import Path

import pytest
import tomli_w
import torch
from core_samples import outcome
from own_encoder import DropoutEncoder
from own_loss import HuberSac
from torch import nn

import marl_core
import marl_experiments
from marl_algo_common import Saved, masked
from marl_core.cli import main
from marl_core.plugins.registry import Registry
from marl_core.testing import ToyEnv, check
from marl_core.toolkit import TorchGenerator

EXAMPLES = Path(__file__).parents[1] / "examples"
RESETS = {"after_update": {"name": "dormancy-resets", "reset_interval": 25, "keep_min": 0.9}}
CAUSAL = {"entropy": {"name": "causal-weights", "causal_interval": 30, "causal_window": 40}}
SAMPLED = {"target": {"name": "qsim-sampled", "candidates": 4}}
NEIGHBOURHOOD = {"target": {"name": "qsim-neighbourhood", "width": 8}}
IDEAS = [  # the learner, its settings, and something that it then logs
    *((name, RESETS, "reset/kept") for name in ("sac", "td3", "dqn", "maddpg", "qmix", "ppo")),
    ("sac", CAUSAL, "causal/weight_2"),
    ("ppo", CAUSAL, "causal/weight_2"),
    *((name, SAMPLED, "qsim/lowering") for name in ("sac", "td3", "dqn", "maddpg", "qmix")),
    ("dqn", NEIGHBOURHOOD, "qsim/greedy_weight"),
    ("sac", {"target": {"name": "smoothed"}}, "target/clipped_noise"),
    ("ppo", {"encoder": {"name": "gru"}}, "loss/policy"),
    ("dqn", {"encoder": {"name": "mlp", "layer_norm": True}}, "loss/q"),
]
each_idea = pytest.mark.parametrize(
    ("learner", "settings", "logged"),
    IDEAS,
    ids=[f"{name}-{part['name']}" for name, settings, _ in IDEAS for part in settings.values()],
)


def quick(learner):
    return Registry().find("learner", learner).load().check_settings[0]


def toy_for(learner):
    return {"name": ToyEnv, "actions": "discrete" if learner in ("dqn", "qmix") else "continuous"}


def logged_names(folder):
    return {name for line in marl_core.read_run(folder).metrics for name in line}


@each_idea
def test_an_idea_works_on_a_learner_and_is_logged(tmp_path, learner, settings, logged):
    config = {"env": toy_for(learner), "learner": quick(learner) | settings, "copies": 2}
    marl_core.run(
        config,
        learner=learner,
        steps=450 if learner == "ppo" else 200,
        out=tmp_path,
        progress=False,
    )
    assert logged in logged_names(tmp_path)


@pytest.mark.slow
@pytest.mark.exhaustive
@each_idea
def test_an_idea_keeps_its_learners_contract(learner, settings, logged):
    check(learner, kind="learner", settings=settings)


@pytest.mark.parametrize(
    ("learner", "env", "settings", "message"),
    [
        ("ppo", "CartPole-v1", CAUSAL, "'causal-weights' doesn't fit .* continuous actions"),
        ("ppo", "Pendulum-v1", CAUSAL | {"entropy_weight": 0}, "'entropy_weight' must be > 0"),
        ("sac", "Pendulum-v1", NEIGHBOURHOOD, "These would fit: greedy, .*qsim-sampled, smoothed"),
        ("sac", "Pendulum-v1", {"encoder": "gru"}, "has memory, which this learner can't train"),
        ("dqn", "CartPole-v1", {"encoder": "cnn"}, "needs images"),
        ("dqn", "CartPole-v1", {"encoder": "gnn"}, "needs edges"),
        ("dqn", "CartPole-v1", {"encoder": {"layernorm": True}}, "'learner.encoder.layer_norm'"),
        ("dqn", "CartPole-v1", {"encoder": "own_loss:HuberSac"}, "no encoder: .* `forward`"),
    ],
)
def test_a_part_that_cannot_work_is_refused(tmp_path, learner, env, settings, message):
    with pytest.raises(marl_core.UsageError, match=message):
        marl_core.run(
            {"learner": settings}, env=f"gym:{env}", learner=learner, out=tmp_path / "run"
        )
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("learner", ["sac", "td3", "dqn", "ppo", "qmix", "maddpg"])
def test_an_own_encoder_with_dropout_repeats_and_resumes_exactly(tmp_path, learner):
    own = {"components": [ToyEnv, DropoutEncoder], "progress": False}
    config = {
        "env": toy_for(learner),
        "learner": quick(learner) | {"encoder": DropoutEncoder},
        "copies": 2,
    }
    before = torch.get_rng_state()
    marl_core.run(config, learner=learner, steps=140, out=tmp_path / "a", progress=False)
    marl_core.resume(tmp_path / "a", steps=200, **own)
    marl_core.evaluate(tmp_path / "a", components=own["components"])
    assert torch.equal(torch.get_rng_state(), before)
    with TorchGenerator(seed=99):
        marl_core.run(tmp_path / "a/config.toml", out=tmp_path / "b", **own)
    assert outcome(tmp_path / "a") == outcome(tmp_path / "b")
    assert any(name.startswith("loss/") for name in logged_names(tmp_path / "a"))


class Stock(Saved):
    """A learner that owes nothing to our base classes, and draws everything from torch."""

    needs = marl_core.Needs(actions="discrete", team="single")
    saved, memory_size, check_steps = ("net", "optimiser"), 0, 1_500

    def __init__(self, settings, context, buffer=None):
        self.net = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, 3))
        self.optimiser = torch.optim.Adam(self.net.parameters(), 0.02)

    def logits(self, table):
        return masked(self.net(torch.tensor(table.features)), torch.tensor(table.mask))

    def act(self, observation, memory=None, rng=None):
        actions = torch.distributions.Categorical(logits=self.logits(observation)).sample().numpy()
        return actions if memory is None else (actions, memory)

    def observe(self, transition):
        actions, rewards = torch.tensor(transition.action), torch.tensor(transition.reward)
        surprise = nn.functional.cross_entropy(
            self.logits(transition.observation), actions, reduction="none"
        )
        self.optimiser.zero_grad()
        (surprise * (rewards - 0.5)).mean().backward()

    def update(self):
        self.optimiser.step()
        return {}

    def policy(self):
        return deepcopy(self)

    def adopt(self, policy):
        self.restore(policy.state())

    @classmethod
    def load_policy(cls, settings, context, state):
        policy = cls(settings, context)
        policy.restore(state)
        return policy


def test_a_learner_of_stock_layers_has_one_result_for_a_seed(tmp_path):
    for name, seed in {"a": 0, "b": 0, "c": 1}.items():
        with TorchGenerator(ord(name)):
            marl_core.run(
                {"env": toy_for("dqn")},
                learner=Stock,
                steps=30,
                seed=seed,
                out=tmp_path / name,
                progress=False,
            )
    assert outcome(tmp_path / "a") == outcome(tmp_path / "b") != outcome(tmp_path / "c")


@pytest.mark.slow
@pytest.mark.parametrize("cls", [Stock, HuberSac, DropoutEncoder])
def test_an_own_class_keeps_its_contract(cls):
    check(cls)


@pytest.mark.parametrize("name", ["own_encoder.py", "own_loss.py"])
def test_an_example_is_short_and_touches_nothing_private(name):
    text = (EXAMPLES / name).read_text(encoding="utf-8")
    assert len(text.splitlines()) < 20
    assert not re.search(r"\b_[a-z]", text)


@pytest.mark.slow
def test_the_examples_are_swept_by_name_then_evaluated_and_resumed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("own_encoder.py", "own_loss.py"):
        shutil.copy(EXAMPLES / name, tmp_path)
    learner = quick("sac") | {"name": "own_loss:HuberSac"}
    config = {"steps": 40, "env": "gym:Pendulum-v1", "learner": learner, "eval": {"episodes": 1}}
    config["sweep"] = {"learner.encoder.name": ["mlp", "own_encoder:DropoutEncoder"]}
    Path("sweep.toml").write_text(tomli_w.dumps(config))
    assert main(["sweep", "sweep.toml", "--out", "sweep"]) == 0
    (run,) = map(str, Path("sweep/runs").glob("*dropout*"))
    imports = ["--import", "own_loss", "--import", "own_encoder"]
    for command in (
        ["eval", run, "--episodes", "1"],
        ["resume", run, "--steps", "50"],
        ["export", run, "--out", "a.onnx"],
    ):
        assert main(command + imports[:2]) == 2
        assert "add --import own_encoder" in capsys.readouterr().err
        assert main(command + imports) == 0


def test_a_sweep_takes_classes_even_from_no_module(tmp_path):
    class Gentle(HuberSac):
        def actor_loss(self, *arguments):
            return 0 * super().actor_loss(*arguments)

    learner = quick("sac") | {"encoder": DropoutEncoder}
    config = {"steps": 40, "env": ToyEnv, "learner": learner, "sweep": {"learner": [Gentle]}}
    (run,) = marl_experiments.sweep(config, tmp_path, reports=False).runs
    assert (run.status, run.data.metrics[-1]["loss/actor"]) == ("finished", 0)
    assert marl_experiments.sweep(config, tmp_path, reports=False).skipped == 1


@pytest.mark.parametrize("kind", [["encoder"], ["learner", "--torch"]], ids=lambda words: words[0])
def test_a_template_on_torch_keeps_its_contract(tmp_path, monkeypatch, kind):
    assert main(["new", kind[0], "mine", *kind[1:], "--out", str(tmp_path)]) == 0
    monkeypatch.syspath_prepend(tmp_path / "src")
    check(f"marl_{kind[0]}_mine.{kind[0]}:Mine{kind[0].title()}")


def test_coopetition_shapes_any_fixed_teams_rewards(tmp_path):
    config = {"env": "battle", "learner": quick("qmix"), "steps": 200, "eval": {"episodes": 1}}
    marl_core.run(config, learner="qmix", shapers=["coopetition"], out=tmp_path, progress=False)
    assert "coopetition/lambda" in logged_names(tmp_path)
