"""Observations keep their shapes, names and types, from a task to an encoder."""

import gymnasium
import numpy as np
import pytest
import torch
from core_samples import outcome
from torch import nn

import marl_core
from marl_core.cli.templates.learner import MyLearner
from marl_core.plugins.registry import Registry
from marl_core.toolkit import simplified

MIRRORED = "gym:pixel_tasks:Mirrored-v0"


def train(out, env, learner, steps, **settings):
    quick = Registry().find("learner", learner).load().check_settings[0]
    config = {"env": env, "learner": quick | {"name": learner}, "steps": steps, "copies": 4}
    return marl_core.run(config, settings=settings, out=out, progress=False)


@pytest.mark.parametrize(
    ("learner", "task", "steps"),
    [
        ("ppo", "Lamp", 2_000),
        ("dqn", "Mirrored", 2_500),
        ("vdn", "Lamp", 1_500),
        ("sac", "Steered", 500),
        ("maddpg", "Steered", 1_000),
    ],
)
def test_a_learner_learns_from_pixels_by_default(tmp_path, learner, task, steps):
    settings = {"learner.encoder": {"channels": [4], "width": 32}}
    if learner == "ppo":
        settings |= {"buffer.discount": 0.3, "learner.learning_rate": 0.005}
    result = train(tmp_path, f"gym:pixel_tasks:{task}-v0", learner, steps, **settings)
    assert marl_core.read_run(tmp_path).config["learner"]["encoder"]["name"] == "cnn"
    assert result.evaluation["return"] > (5 if task == "Steered" else 9)  # blind, 0 and 5


@pytest.mark.parametrize(
    ("learner", "buffer"),
    [("ppo", "rollout"), ("dqn", "replay"), ("dqn", "prioritised"), ("vdn", "episodes")],
)
def test_an_image_reaches_the_encoder_as_it_was_and_the_run_resumes(tmp_path, learner, buffer):
    seen = set()

    class Looking(nn.Module):
        def __init__(self, settings, spec):
            super().__init__()
            self.layer = nn.Linear(spec.size, 4)

        def forward(self, inputs):
            seen.update(
                (name, x.dtype, x.shape[1:], self.training) for name, x in inputs.parts.items()
            )
            return self.layer(inputs.flat)

    settings = {"learner.encoder": Looking, "buffer.name": buffer}
    train(tmp_path / "a", MIRRORED, learner, 148, **settings)
    parts = [
        ("battery", torch.float32, (2,)),
        ("camera", torch.uint8, (6, 6, 3)),
        ("switch", torch.int64, ()),
    ]
    assert seen == {(*part, training) for part in parts for training in (True, False)}
    marl_core.resume(tmp_path / "a", steps=220, env=MIRRORED, components=[Looking], progress=False)
    marl_core.run(
        tmp_path / "a/config.toml",
        env=MIRRORED,
        components=[Looking],
        out=tmp_path / "b",
        progress=False,
    )
    assert outcome(tmp_path / "a") == outcome(tmp_path / "b")


def test_an_agent_takes_the_tasks_own_observation_alone_or_in_a_batch(tmp_path):
    train(tmp_path, MIRRORED, "ppo", 200)
    agent, task = marl_core.load_agent(tmp_path), gymnasium.make("Mirrored-v0")
    observations = [task.reset(seed=seed)[0] for seed in range(8)]
    table = marl_core.make_env(MIRRORED, 8).reset({seed: seed for seed in range(8)})
    batch = {key: [one[key] for one in observations] for key in observations[0]}
    assert list(map(agent.act, observations)) == list(agent.act(batch)) == list(agent.act(table))
    for wrong in ({"switch": 0}, {"camera": np.zeros((6, 6))}):
        with pytest.raises(marl_core.UsageError, match=f"'{next(iter(wrong))}' h"):
            agent.act(observations[0] | wrong)


def test_a_component_that_reads_only_features_gets_them_flat(tmp_path, caplog):
    marl_core.run(env=MIRRORED, learner=MyLearner, steps=16, out=tmp_path, progress=False)
    assert "Images are flattened" in caplog.text
    assert marl_core.evaluate(tmp_path, env=MIRRORED, components=[MyLearner]).episodes == 10
    task = gymnasium.make("Mirrored-v0")
    flat = gymnasium.spaces.flatten(task.observation_space, task.reset(seed=3)[0])
    assert (
        simplified(marl_core.make_env(MIRRORED)).reset({0: 3}).features[0].tolist() == flat.tolist()
    )
