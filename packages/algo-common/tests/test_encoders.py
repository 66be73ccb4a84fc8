import numpy as np
import pytest
import torch
from attrs import evolve

from marl_algo_common import Cnn, Gnn, Inputs, InputSpec, Mlp
from marl_algo_common.encoders.gnn import MessagePassing
from marl_core import Part
from marl_core.toolkit import TorchGenerator, split_observation

T = torch.tensor
GRAPH = InputSpec(vector_size=3, feature_size=3, parts={}, edge_features=1)


def inputs_of(parts, observation):
    features, images = split_observation(parts, observation)
    return Inputs(T(features), T(features), {name: T(x) for name, x in images.items()}, parts)


def test_parts_keep_their_names_shapes_and_types():
    parts = {
        "turn": Part(shape=(2,), dtype="int64", choices=(2, 3), starts=(0, -1), path=("turn",)),
        "camera": Part(shape=(4, 4, 3), dtype="uint8", image=True, high=255, path=("camera",)),
        "grid": Part(shape=(2, 2), dtype="int32", path=("grid",)),
    }
    seen = {"turn": [[1, 1]], "camera": np.full((1, 4, 4, 3), 51), "grid": [[[1, 2], [3, -4]]]}
    inputs = inputs_of(parts, seen)
    assert inputs.vector.tolist() == [[0, 1, 0, 0, 1, 1, 2, 3, -4]]
    assert {name: x.dtype for name, x in inputs.parts.items()} == {
        "turn": torch.int64,
        "camera": torch.uint8,
        "grid": torch.int32,
    }
    assert (inputs.parts["turn"].tolist(), inputs.parts["grid"].tolist()) == (
        [[1, 2]],
        seen["grid"],
    )
    assert inputs.flat[0, 9:].tolist() == pytest.approx([0.2] * 48)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((84, 84, 3), (3, 84, 84)),
        ((4, 84, 84), (4, 84, 84)),
        ((210, 160, 3), (3, 210, 160)),
        ((3, 60, 80), (3, 60, 80)),
        ((5, 5, 12), (12, 5, 5)),
        ((9, 7), (1, 9, 7)),
        ((4, 8, 8, 3), (12, 8, 8)),
        ((6, 3, 2), (2, 6, 3)),
    ],
)
def test_the_cnn_finds_the_channels_of_any_image(shape, expected):
    parts = {"seen": Part(shape=shape, dtype="uint8", image=True)}
    spec = InputSpec(vector_size=0, feature_size=0, parts=parts)
    assert spec.image_shapes == {"seen": expected}
    embedding = Cnn(Cnn.Settings(width=5), spec)(inputs_of(parts, np.ones((2, *shape))))
    assert embedding.shape == (2, 5)


def test_layer_norm_comes_before_each_activation():
    encoder = Mlp(Mlp.Settings(layer_norm=True), evolve(GRAPH, activations=("elu", "relu")))
    names = [type(layer).__name__ for layer in encoder.layers]
    assert names == ["Linear", "LayerNorm", "ELU", "Linear", "LayerNorm", "ReLU"]


def test_a_round_of_messages_is_the_plain_loop():
    with TorchGenerator(0):
        layer, nodes, edges = MessagePassing(4), *torch.randn(2, 3, 4)
    senders, receivers = [0, 1, 2], [1, 0, 1]
    found = layer(nodes, edges, T(senders), T(receivers), T([[1], [2], [1]]))

    def leaky(x):
        return torch.where(x > 0, x, 0.01 * x)

    parts = (layer.from_sender, layer.from_receiver, layer.from_edge)
    joined = torch.cat([nodes[senders], nodes[receivers], edges], dim=1)
    hidden = joined @ torch.cat([part.weight for part in parts], dim=1).T
    edges = layer.edge_norm(edges + layer.edge_out(leaky(hidden)))
    incoming = torch.stack([edges[1], (edges[0] + edges[2]) / 2, torch.zeros(4)])
    nodes = layer.node_norm(
        nodes + layer.node_out(leaky(layer.node_in(torch.cat([nodes, incoming], 1))))
    )
    torch.testing.assert_close(found, (nodes, edges))


def test_a_message_travels_one_edge_a_round():
    with TorchGenerator(0):
        network = Gnn(Gnn.Settings(width=8), GRAPH)
    x = torch.ones(5, 3)
    path = Inputs(x, x, {}, {}, T([[0, 1], [1, 2], [2, 3], [3, 4]]), torch.ones(4, 1))
    changed = evolve(path, vector=x * T([[-1], [1], [1], [1], [1]]))
    assert (network(path) != network(changed)).any(dim=1).tolist() == [True] * 3 + [False] * 2
