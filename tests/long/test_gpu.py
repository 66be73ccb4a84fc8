"""Every learner on a GPU. `MARL_TEST_DEVICE=cpu` tries these tests themselves without one."""

import os
import time

import pytest
import torch
from core_samples import outcome
from learner_toys import last_toy

import marl_core
from marl_core.plugins.registry import Registry

DEVICE = os.environ.get("MARL_TEST_DEVICE", "cuda")
pytestmark = pytest.mark.skipif(
    DEVICE == "cuda" and not torch.cuda.is_available(), reason="torch finds no GPU"
)
each_learner = pytest.mark.parametrize(
    "component", Registry().of_kind("learner"), ids=lambda component: component.name
)
TIMED_SECONDS = 4
TASKS = {  # for timing, on the learner's defaults
    "gym:Pendulum-v1": ("sac", "ace", "ddpg", "td3"),
    "gym:CartPole-v1": ("dqn", "ppo"),
    "battle": ("iql", "vdn", "qmix", "qsim", "mappo", "qsim-mappo"),
    "wireless": ("maddpg", "iddpg", "co-maddpg"),
    "afem": ("asmr", "asmr-dqn"),
    "cvrp": ("pomo",),
}


def has_loss(line):
    return any(name.startswith("loss/") for name in line)


@each_learner
def test_a_learner_trains_resumes_repeats_and_is_evaluated(tmp_path, component):
    toy, env = last_toy(component.load())
    learner = {**component.load().check_settings[0], "name": component.name}
    config = {"env": env, "learner": learner, "steps": 600, "copies": 4, "log_every": 50}
    own = {"env": toy, "device": DEVICE, "settings": {"eval.episodes": 2}, "progress": False}
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    marl_core.run(config, out=whole, **own)
    stopped = marl_core.run(config, out=broken, callback=lambda line: not has_loss(line), **own)
    assert stopped.status == "interrupted"
    marl_core.resume(broken, components=[toy], progress=False)
    assert outcome(broken) == outcome(whole)
    there, here = (
        marl_core.evaluate(whole, device=device, episodes=4, components=[toy]).metrics["return"]
        for device in (DEVICE, "cpu")
    )
    assert there == pytest.approx(here, rel=0.05, abs=0.05)


def rate(folder, env, learner, device):
    """Steps a second, from its second line with a loss on."""
    marks = []

    def watch(line):
        marks.extend([(line["step"], time.perf_counter())] * has_loss(line))
        return len(marks) < 3 or marks[-1][1] - marks[1][1] < TIMED_SECONDS

    settings = {"log_every": 20, "eval.every": 10**9, "eval.episodes": 1}
    settings |= {"env.pool": 4, "env.reference_refinements": 4} if env == "afem" else {}
    own = {"settings": settings, "callback": watch, "progress": False}
    marl_core.run(env=env, learner=learner, device=device, out=folder, **own)
    return (marks[-1][0] - marks[1][0]) / (marks[-1][1] - marks[1][1])


@pytest.mark.parametrize(("env", "learner"), [(env, name) for env in TASKS for name in TASKS[env]])
def test_a_learner_trains_on_its_defaults_and_is_timed(tmp_path, env, learner):
    there = rate(tmp_path / "there", env, learner, DEVICE)
    here = rate(tmp_path / "here", env, learner, "cpu")
    print(f"\n{learner} on {env}, steps a second: {there:,.0f} on {DEVICE}, {here:,.0f} on the CPU")
    assert marl_core.read_run(tmp_path / "there").result.learned
