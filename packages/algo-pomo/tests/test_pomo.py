from unittest.mock import Mock

import attrs
import numpy as np
import pytest
import torch

import marl_algo_pomo.pomo as pomo
import marl_core
from marl_algo_pomo import Pomo, PomoSettings
from marl_algo_pomo.pomo import rate
from marl_algo_pomo.toy import TourToy
from marl_core import Context, NoSettings, as_transition

SMALL = PomoSettings(width=8, layers=1, heads=2, feed_forward=8)
REGRET = 5


def toy(copies):
    env = TourToy(NoSettings(), copies)
    return env, env.reset({copy: copy for copy in range(copies)})


def test_the_learner_sends_no_gradient_to_an_erased_pick():
    env, table = toy(64)
    learner = Pomo(SMALL, Context(spec=env.spec, copies=64, steps=1000), None)
    played = []
    while table.running.any():
        played.append(learner.act(table))
        step = env.step(played[-1])
        learner.observe(as_transition(table, played[-1], step))
        table = step.observation
    picks = [decisions.log_probabilities for decisions in learner._batch.decisions]
    for pick in picks:
        pick.retain_grad()
    learner.update()
    regretted = played[1] == REGRET
    assert picks[1].grad[regretted].any()
    assert not picks[0].grad[regretted].any()
    assert torch.equal(picks[0].grad[~regretted], picks[2].grad[~regretted])


@pytest.mark.parametrize("decoding", ["greedy", "sampled", "training"])
def test_only_the_training_decoder_chooses_regret(decoding):
    env, table = toy(32)
    context = Context(spec=env.spec)
    policy = Pomo(attrs.evolve(SMALL, decoding=decoding), context, None).policy()
    table = env.step(np.ones(128, int)).observation
    actions, _ = policy.act(table, np.zeros((128, 0)), np.random.default_rng(0))
    assert (actions == REGRET).any() == (decoding == "training")


def test_the_rate_warms_up_decays_and_drops():
    settings = PomoSettings(learning_rate=1.0, warmup_updates=10, decay_share=0.5)
    found = [rate(settings, *when) for when in ((1, 0), (10, 0.5), (99, 0.75), (99, 2))]
    assert found == pytest.approx([0.1, 1, 0.51, 0.02])
    stepped = attrs.evolve(settings, decay_share=0, rate_drops=(0.8, 0.9))
    assert [rate(stepped, 99, p) for p in (0.7, 0.85, 0.95)] == pytest.approx([1, 0.1, 0.01])


def test_computing_steps_again_gives_the_same_update(tmp_path, monkeypatch):
    def trained(name):
        config = {"learner": {"name": "pomo", **Pomo.check_settings[0]}, "steps": 500}
        marl_core.run(config, env=TourToy, out=tmp_path / name, progress=False)
        return (tmp_path / name / "policy.safetensors").read_bytes()

    kept, calls = trained("kept"), Mock(wraps=pomo.checkpoint)
    monkeypatch.setattr(pomo, "checkpoint", calls)
    monkeypatch.setattr(pomo, "_MOST_KEPT", 0)
    assert trained("again") == kept
    assert calls.called
