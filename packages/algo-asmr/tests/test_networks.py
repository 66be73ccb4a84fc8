import attrs
import numpy as np
import pytest
import torch

from marl_algo_asmr import PrioritisedReplay, losses
from marl_algo_asmr.networks import MessagePassing, Round
from marl_algo_ppo import Inputs
from marl_core import Context, as_transition, make_env, random_actions
from marl_core.testing import ToyEnv

T = torch.tensor
FORM = {"actions": "discrete", "edges": True}


def test_a_round_is_the_plain_loop():
    generator = torch.Generator().manual_seed(0)
    layer, nodes, edges = Round(4, generator), *torch.randn(2, 3, 4, generator=generator)
    senders, receivers = [0, 1, 2], [1, 0, 1]
    found = layer(nodes, edges, T(senders), T(receivers), T([[1], [2], [1]]))

    def leaky(x):
        return torch.where(x > 0, x, 0.01 * x)

    parts = (layer.from_sender, layer.from_receiver, layer.from_edge)
    joined = torch.cat([nodes[senders], nodes[receivers], edges], dim=1)
    hidden = joined @ torch.cat([part.weight0 for part in parts], dim=1).T
    edges = layer.edge_norm(edges + layer.edge_out(leaky(hidden)))
    incoming = torch.stack([edges[1], (edges[0] + edges[2]) / 2, torch.zeros(4)])
    nodes = layer.node_norm(
        nodes + layer.node_out(leaky(layer.node_in(torch.cat([nodes, incoming], 1))))
    )
    torch.testing.assert_close(found, (nodes, edges))


def test_a_message_travels_one_edge_a_round():
    network = MessagePassing(make_env(ToyEnv, 1, FORM).spec, 8, 2, torch.Generator().manual_seed(0))
    path = Inputs(
        features=torch.ones(5, 3),
        mask=None,
        state=None,
        edges=T([[0, 1], [1, 2], [2, 3], [3, 4]]),
        edge_features=torch.ones(4, 1),
    )
    changed = attrs.evolve(path, features=path.features * T([[-1], [1], [1], [1], [1]]))
    assert (network(path) != network(changed)).any(dim=1).tolist() == [True] * 3 + [False] * 2


def test_dueling_and_double_q():
    assert losses.dueling(T([[10.0, 1.0, 3.0]])).tolist() == [[9, 11]]
    online, target = T([[1.0, 2.0, 9.0]]), T([[50.0, 20.0, 30.0]])
    assert losses.double_q(online, target, None).item() == 30
    assert losses.double_q(online, target, T([[True, True, False]])).item() == 20


def test_sums_and_means_by_group():
    values, group = T([1.0, 2.0, 6.0, 4.0]), T([0, 0, 0, 2])
    assert losses.sum_by(values, group, 3).tolist() == [9, 0, 4]
    assert losses.mean_by(values, group, T([True, True, False, True]), 3).tolist() == [1.5, 0, 4]


def replay(steps, **settings):
    env = make_env(ToyEnv, 1, FORM)
    buffer = PrioritisedReplay(
        PrioritisedReplay.Settings(**settings), Context(spec=env.spec, steps=4)
    )
    for seed in range(steps):
        table = env.reset({0: seed})
        actions = random_actions(env.spec, table, np.random.default_rng(0))
        buffer.add(as_transition(table, actions, env.step(actions)))
    return buffer


def test_draws_follow_priorities_and_weights_undo_them():
    buffer = replay(2, priority_exponent=0.5, initial_correction=0)
    buffer.prioritise(np.array([0, 1]), np.array([1.0, 16.0]))
    batch = buffer.sample(1000)
    assert batch.keys.mean() == pytest.approx(0.8, abs=0.04)
    assert batch.weights == pytest.approx(np.where(batch.keys, 0.5, 1))  # β is ½ half-way


def test_the_oldest_steps_give_way_and_late_feedback_is_ignored():
    buffer = replay(5, capacity=2)
    buffer.prioritise(np.array([2]), np.array([1e9]))
    assert np.bincount(buffer.sample(200).keys)[3:] == pytest.approx([100, 100], abs=30)
    assert 1 < len(replay(50, megabytes=0.001)) < 15
