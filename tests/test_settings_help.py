"""Settings explain themselves, and other libraries' names lead to ours."""

import re

import attrs
import pytest

import marl_core
from marl_core.plugins.registry import Registry
from marl_core.plugins.settings import settings_class

COMPONENTS = [c for c in Registry().components if isinstance(c.target, str) and c.kind != "command"]


@pytest.mark.parametrize("component", COMPONENTS, ids=lambda c: f"{c.kind}-{c.name}")
def test_every_settings_help_is_a_sentence(component):
    docs = [field.metadata["doc"] for field in attrs.fields(settings_class(component.load()))]
    assert [
        doc for doc in docs if not re.fullmatch(r"(?!Of |For |Its )[A-Z]\S*( \S+){2,}\.", doc)
    ] == []


@pytest.mark.parametrize(
    ("learner", "theirs", "ours"),
    [
        ("sac", "learner.gamma", "learner.discount"),
        ("sac", "learner.lr", "learner.learning_rate"),
        ("td3", "learner.tau", "learner.target_rate"),
        ("td3", "learner.policy_delay", "learner.actor_interval"),
        ("sac", "learner.n_envs", "copies"),
        ("sac", "n_envs", "copies"),
        ("sac", "gamma", "learner.discount"),
        ("sac", "learner.buffer_size", "buffer.capacity"),
        ("sac", "learner.total_timesteps", "steps"),
        ("ppo", "learner.gamma", "buffer.discount"),
        ("ppo", "learner.discount", "buffer.discount"),
        ("ppo", "learner.gae_lambda", "buffer.trace_decay"),
        ("ppo", "learner.n_steps", "learner.rollout_steps"),
        ("ppo", "learner.ent_coef", "learner.entropy_weight"),
        ("ppo", "env.n_envs", "copies"),
        ("maddpg", "learner.lr", "learner.actor_rate' or 'learner.critic_rate"),
        ("td3", "learner.target_policy_noise", "learner.target.noise"),
    ],
)
def test_a_usual_name_is_refused_with_ours(tmp_path, learner, theirs, ours):
    with pytest.raises(marl_core.UsageError, match=f"no setting '{theirs}'. .*'{ours}'"):
        marl_core.run(env="gym:Pendulum-v1", learner=learner, settings={theirs: 1}, out=tmp_path)
