import attrs
import numpy as np
import pytest
import torch

import marl_algo_pomo.pomo as pomo
from marl_algo_pomo import Pomo, PomoSettings
from marl_algo_pomo.pomo import rate_share
from marl_algo_pomo.toy import TourToy
from marl_core import Context, NoSettings, as_transition

SMALL = PomoSettings(width=8, layers=1, heads=2, feed_forward=8)
REGRET = 5


def toy(copies):
    env = TourToy(NoSettings(), copies)
    return env, env.reset({copy: copy for copy in range(copies)})


@pytest.mark.parametrize(("chunk", "width"), [(30, 8), (1_000, 32), (1_000_000, 8)])
def test_the_gradient_is_plain_reinforces_without_the_erased_picks(monkeypatch, chunk, width):
    monkeypatch.setattr(pomo, "_CPU_CHUNK", chunk)
    env, table = toy(16)
    settings = attrs.evolve(
        SMALL, width=width, max_gradient_norm=0, standardise=False, distance_weight=1
    )
    learner = Pomo(settings, Context(spec=env.spec, copies=16, steps=1000), None)
    model = learner.policy().model
    encoding = model.encode(torch.from_numpy(table.shared["nodes"]))
    picks, returns = [], 0
    while table.running.any():
        actions = learner.act(table)
        seen = (torch.from_numpy(x).unflatten(0, (16, -1)) for x in (table.features, table.mask))
        logs = model.logits(encoding, *seen).flatten(0, 1).log_softmax(dim=1)
        regretted = torch.from_numpy((actions == REGRET) & table.acting)
        picks[-1:] = [pick * ~regretted for pick in picks[-1:]]
        picks.append(logs[range(64), actions] * torch.from_numpy(table.acting))
        step = env.step(actions)
        learner.observe(as_transition(table, actions, step))
        table, returns = step.observation, returns + step.reward.reshape(16, -1)
    assert not picks[0].all()
    advantage = torch.from_numpy(returns - returns.mean(axis=1, keepdims=True)).flatten()
    loss = -(advantage * sum(picks)).mean()
    loss.backward()
    assert learner.update()["loss/policy"] == pytest.approx(loss.item(), abs=1e-5)
    for found, plain in zip(learner._model.parameters(), model.parameters(), strict=True):
        torch.testing.assert_close(found.grad, plain.grad)


@pytest.mark.parametrize("decoding", ["greedy", "sampled", "training"])
def test_only_the_training_decoder_chooses_regret(decoding):
    env, table = toy(32)
    context = Context(spec=env.spec)
    policy = Pomo(attrs.evolve(SMALL, decoding=decoding), context, None).policy()
    table = env.step(np.ones(128, int)).observation
    actions, _ = policy.act(table, np.zeros((128, 0)), np.random.default_rng(0))
    assert (actions == REGRET).any() == (decoding == "training")


def test_the_rate_warms_up_decays_and_drops():
    settings = PomoSettings(warmup_updates=10, decay_share=0.5)
    found = [rate_share(settings, *when) for when in ((1, 0), (10, 0.5), (99, 0.75), (99, 2))]
    assert found == pytest.approx([0.1, 1, 0.51, 0.02])
    stepped = attrs.evolve(settings, decay_share=0, rate_drops=(0.8, 0.9))
    assert [rate_share(stepped, 99, p) for p in (0.7, 0.85, 0.95)] == pytest.approx([1, 0.1, 0.01])
