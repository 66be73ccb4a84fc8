import attrs
import numpy as np
import pytest
import torch

from marl_algo_pomo import Pomo, PomoSettings, losses
from marl_algo_pomo.decoding import Decoder, draw
from marl_algo_pomo.networks import HIDDEN, AttentionModel
from marl_algo_pomo.pomo import rate
from marl_algo_pomo.problems import symmetric_views
from marl_algo_pomo.toy import TourToy
from marl_core import Context, NoSettings, as_transition

SMALL = PomoSettings(width=8, layers=1, heads=2, feed_forward=8)
REGRET = 5


def model(settings=SMALL):
    return AttentionModel(settings, torch.Generator().manual_seed(0))


def toy(copies):
    env = TourToy(NoSettings(), copies)
    return env, env.reset({copy: copy for copy in range(copies)})


def test_the_baseline_is_the_mean_of_the_instances_played_rollouts():
    returns = np.array([[-4.0, -6.0, 0.0], [-1.0, -1.0, -1.0]])
    played = np.array([[True, True, False], [True, True, True]])
    assert losses.advantages(returns, played, False).tolist() == [[1, -1, 0], [0, 0, 0]]
    assert losses.advantages(50 * returns, played, True).tolist() == [[1, -1, 0], [0, 0, 0]]


def test_the_loss_leaves_out_erased_picks_and_keeps_regrets():
    regretted = np.array([[False, False], [True, False], [False, False]])
    log_probabilities = torch.tensor([[-1.0, -8.0], [-2.0, -16.0], [-4.0, -32.0]])
    weights = torch.tensor(np.array([1.0, -1.0]) * losses.surviving(regretted))
    loss = losses.policy_loss(log_probabilities.flatten(), weights.flatten(), rollouts=2)
    assert loss.item() == ((2 + 4) - (8 + 16 + 32)) / 2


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


def test_the_eight_views_differ_and_keep_distances():
    nodes = np.array([[[0.1, 0.3, 0, 1, 0, 0], [0.2, 0.9, 0.5, 0, 1, 0]]], np.float32)
    views = symmetric_views(nodes, 9)
    assert len({view.tobytes() for view in views}) == 8
    assert (views[[0, 8]] == nodes).all()
    assert (views[..., 2:] == nodes[..., 2:]).all()
    assert np.linalg.norm(views[:, 0, :2] - views[:, 1, :2], axis=1) == pytest.approx(0.37**0.5)


def test_padding_changes_no_logit():
    nodes = torch.from_numpy(toy(1)[1].shared["nodes"])
    network, at, vehicle = model(), torch.tensor([[0, 2]]), torch.ones(1, 2, 2)
    plain = network.logits(network.encode(nodes), at, vehicle, torch.zeros(1, 2, 6))
    padded = torch.nn.functional.pad(nodes, (0, 0, 0, 3))
    illegal = torch.nn.functional.pad(torch.zeros(1, 2, 6), (0, 3), value=HIDDEN)
    wide = network.logits(network.encode(padded), at, vehicle, illegal)
    torch.testing.assert_close(wide[..., :6], plain, atol=1e-4, rtol=0)


def test_dropping_finished_instances_changes_no_logit():
    _, table = toy(3)
    whole, _ = Decoder(model(), table, augment=True).logits(table)
    partly = attrs.evolve(table, running=np.array([False, True, True]))
    kept, rows = Decoder(model(), table, augment=True).logits(partly)
    assert rows.tolist() == list(range(4, 12))
    torch.testing.assert_close(kept, whole[rows])


def test_draws_follow_the_probabilities_and_never_take_a_hidden_action():
    logits = torch.tensor([HIDDEN, 0.0, HIDDEN, np.log(3), HIDDEN]).float().expand(20_000, -1)
    shares = np.bincount(draw(logits, np.random.default_rng(0)), minlength=5) / 20_000
    assert not shares[::2].any()
    assert shares[3] == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize("decoding", ["greedy", "sampled", "training"])
def test_only_the_training_decoder_chooses_regret(decoding):
    env, table = toy(32)
    context = Context(spec=env.spec)
    policy = Pomo(attrs.evolve(SMALL, decoding=decoding), context, None).policy()
    table = env.step(np.ones(128, int)).observation
    actions, _ = policy.act(table, np.zeros((128, 0)), np.random.default_rng(0))
    assert (actions == REGRET).any() == (decoding == "training")


def test_the_papers_model_has_its_size():
    paper = PomoSettings(width=128, layers=6, heads=8, feed_forward=512, depot_features=False)
    assert round(sum(p.numel() for p in model(paper).parameters()) / 1e4) == 127


def test_the_rate_warms_up_decays_and_drops():
    settings = PomoSettings(learning_rate=1.0, warmup_updates=10, decay_share=0.5)
    found = [rate(settings, *when) for when in ((1, 0), (10, 0.5), (99, 0.75), (99, 2))]
    assert found == pytest.approx([0.1, 1, 0.51, 0.02])
    stepped = attrs.evolve(settings, decay_share=0, rate_drops=(0.8, 0.9))
    assert [rate(stepped, 99, p) for p in (0.7, 0.85, 0.95)] == pytest.approx([1, 0.1, 0.01])
