import attrs
import numpy as np
import pytest
import torch

from marl_algo_common import inverse_cdf
from marl_algo_pomo import PomoSettings
from marl_algo_pomo.compiled import draw_actions
from marl_algo_pomo.decoding import Decoder, draw
from marl_algo_pomo.networks import HIDDEN, AttentionModel
from marl_algo_pomo.toy import TourToy
from marl_core import NoSettings

SMALL = PomoSettings(width=8, layers=1, heads=2, feed_forward=8)


def model(settings=SMALL):
    return AttentionModel(settings, torch.Generator().manual_seed(0))


def toy(copies):
    env = TourToy(NoSettings(), copies)
    return env, env.reset({copy: copy for copy in range(copies)})


def test_padding_changes_no_logit():
    nodes = torch.from_numpy(toy(1)[1].shared["nodes"])
    network, features = model(), torch.tensor([[[0.0, 1, 1, 0], [2, 1, 1, 0]]])
    legal = torch.ones(1, 2, 6, dtype=torch.bool)
    plain = network.logits(network.encode(nodes), features, legal)
    padded = torch.nn.functional.pad(nodes, (0, 0, 0, 3))
    wide = network.logits(network.encode(padded), features, torch.nn.functional.pad(legal, (0, 3)))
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


def test_idle_rows_with_no_legal_action_hide_nobodys_choice():
    _, table = toy(2)
    mask = np.zeros_like(table.mask)
    mask[:4, 1:3] = True
    table = attrs.evolve(table, mask=mask, active=np.arange(8) < 4)
    assert Decoder(model(), table, augment=True).logits(table)[1].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(("rollouts", "nodes", "width"), [(1, 3, 16), (16, 52, 64), (37, 9, 96)])
def test_the_compiled_decoder_draws_what_torch_does(rollouts, nodes, width):
    torch.manual_seed(0)
    network = model(PomoSettings(width=width, heads=-(-width // 48), log_distance_weight=1))
    points = torch.rand(3, nodes, 6)
    points[..., 3:] = torch.eye(3)[[0, *[1] * (nodes - 2), 2]]  # the depot, customers and regret
    features, legal = torch.rand(3, rollouts, 4), torch.rand(3, rollouts, nodes) < 0.6
    features[..., 0], legal[..., 1] = torch.randint(nodes, (3, rollouts)), True
    choosing, actions = np.arange(3 * rollouts) % 5 != 1, np.full(3 * rollouts, -1)
    with torch.no_grad():
        encoding = network.encode(points)
        probabilities = network.logits(encoding, features, legal).flatten(0, 1).softmax(dim=1)
    arrays = tuple(part.contiguous().numpy() for part in encoding.parts())
    table = features.flatten(0, 1).numpy(), legal.flatten(0, 1).numpy(), choosing
    weight = network.from_vehicle.weight.detach().numpy()
    for uniform in torch.rand(20, len(actions)):
        draw_actions(arrays, weight, 10.0, table, uniform.numpy(), actions)
        expected = inverse_cdf(probabilities, uniform[:, None])[:, 0].numpy()
        np.testing.assert_array_equal(actions, np.where(choosing, expected, -1))
