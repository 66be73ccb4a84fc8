import attrs
import torch

from marl_algo_asmr.networks import MessagePassing, Round
from marl_algo_ppo import Inputs
from marl_core import make_env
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
