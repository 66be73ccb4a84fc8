import copy

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from marl_algo_common import Inputs, InputSpec, Linear, Mlp, Network
from marl_algo_common.kernels import mlp as kernels
from marl_algo_common.layers import low_precision
from marl_algo_common.layers.arithmetic import Arithmetic
from marl_algo_common.layers.compiled_mlp import CompiledMlp, blocks_of
from marl_algo_common.layers.dense import Stack, hidden_layers
from marl_core import Choice, EnvSpec
from marl_core.plugins.registry import Registry


def layers_of(sizes, layer_norm=False):
    torch.manual_seed(0)
    layers = nn.Sequential(
        *hidden_layers(sizes[:-1], ["relu"], layer_norm=layer_norm), Linear(*sizes[-2:])
    )
    for parameter in layers.parameters():
        parameter.data += 0.02 * torch.randn_like(parameter)
    return layers


def results(function, layers, x):
    x = x.clone().requires_grad_()
    y = function(x)
    upstream = torch.randn(y.shape, generator=torch.Generator().manual_seed(1)).to(y.dtype)
    wanted = [x, *(p for p in layers.parameters() if p.requires_grad)]
    return [t.double() for t in (y, *torch.autograd.grad(y, wanted, upstream))]


def compiled(layers):
    return CompiledMlp(blocks_of(layers))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(1, 140),
    st.lists(st.integers(3, 80), min_size=1, max_size=4),
    st.integers(1, 9),
    st.booleans(),
    st.booleans(),
)
def test_values_and_gradients_are_the_standard_modules(rows, sizes, outputs, layer_norm, frozen):
    layers = layers_of([*sizes, outputs], layer_norm).requires_grad_(not frozen)
    x = torch.randn(rows, sizes[0])
    ours = results(compiled(layers), layers, x)
    with torch.no_grad():
        assert torch.equal(compiled(layers)(x).double(), ours[0])
    layers.double()
    torch.testing.assert_close(ours, results(layers, layers, x.double()), atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("shape", [(5,), (1_300,), (4, 3)])
@pytest.mark.parametrize(("activation", "layer_norm"), [("relu", 0), ("relu", 1), ("tanh", 0)])
def test_a_stack_gives_what_its_layers_do(shape, activation, layer_norm):
    torch.manual_seed(0)
    stack = Stack(*hidden_layers((7, 20, 9), [activation], layer_norm=layer_norm))
    x = torch.randn(*shape, 7)
    with Arithmetic(compiled=True):
        ours = results(stack, stack, x)
    plain = nn.Sequential(*stack).double()
    torch.testing.assert_close(ours, results(plain, plain, x.double()), atol=2e-4, rtol=1e-3)


def test_a_bfloat16_product_is_exact_once_its_factors_are_rounded():
    x, weight, slope = (torch.randn(shape) for shape in ((70, 130), (134, 130), (70, 134)))
    xr, wr, sr = (t.bfloat16().double().numpy() for t in (x, weight, slope))
    x, weight, slope, bias = x.numpy(), weight.numpy(), slope.numpy(), np.zeros(134, np.float32)
    for ours, expected in (
        (kernels.dense(x, weight, bias, False, True), xr @ wr.T),
        (kernels.input_slope(slope, x, weight, False, True), sr @ wr),
        (kernels.weight_slopes(slope, x, True)[0], sr.T @ xr),
    ):
        np.testing.assert_allclose(ours, expected, atol=1e-4)


@pytest.mark.parametrize("path", ["kernels", "torch", "torch on another processor"])
def test_bfloat16_changes_results_only_a_little(path, monkeypatch):
    if "another" in path:
        monkeypatch.setattr(low_precision, "has_native_bfloat16", lambda: False)
    layers, x = layers_of([9, 256, 256, 2]), torch.randn(256, 9)
    with Arithmetic(bfloat16=True):
        rounded = results(compiled(layers) if path == "kernels" else layers, layers, x)
    errors = [
        (a - b).norm() / b.norm() for a, b in zip(rounded, results(layers, layers, x), strict=True)
    ]
    assert 1e-4 < errors[0] < 0.01
    assert max(errors) < 0.08  # a few units change sides of their ReLU


def test_a_gradient_penalty_has_the_standard_gradient():
    layers, x = layers_of([3, 8, 8, 1], layer_norm=True), torch.randn(5, 3, requires_grad=True)

    def gradient(function):
        (slope,) = torch.autograd.grad(function(x).sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), layers[0].weight)

    torch.testing.assert_close(gradient(compiled(layers)), gradient(layers))


def test_a_gradient_penalty_reaches_the_weights_of_a_bfloat16_layer():
    layers, x = layers_of([3, 256, 256, 1]), torch.randn(256, 3, requires_grad=True)

    def gradient():
        (slope,) = torch.autograd.grad(layers(x).sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), layers[2].weight)[0]

    with Arithmetic(bfloat16=True):
        rounded = gradient()
    assert 0 < (rounded - gradient()).norm() / gradient().norm() < 0.08


@pytest.mark.parametrize("path", [compiled, lambda layers: layers], ids=["kernels", "torch"])
def test_bfloat16_spares_wide_inputs_and_outputs(path):
    layers, x = layers_of([256, 256, 256]), torch.randn(256, 256)
    with Arithmetic(bfloat16=True):
        spared = path(layers)(x)
    assert torch.equal(spared, path(layers)(x))


def in_float64(network, x):
    return copy.deepcopy(network).double()(x.double())


def under_autocast(network, x):
    with torch.autocast("cpu"):
        return network(x)


def through_torch_func(network, x):
    return torch.func.grad(lambda x: network(x).sum())(x)


@pytest.mark.parametrize("use", [in_float64, under_autocast, through_torch_func])
def test_other_uses_of_a_network_are_left_to_torch(use):
    spec = InputSpec.of(EnvSpec(observation=Box(-1, 1, (3,)), action=Discrete(2)), (128, 128))
    network = Network(Choice.resolve(Registry(), "encoder", {"name": Mlp}), spec, 2)
    network.register_forward_pre_hook(lambda _, x: Inputs(x[0], x[0], {}, spec.parts))
    x = torch.randn(256, 3)
    with Arithmetic(compiled=True, bfloat16=True):
        result = use(network, x)
    assert torch.equal(result, use(network, x))


def test_a_copy_and_new_weights_are_seen():
    layers, x = layers_of([3, 8, 2]), torch.randn(5, 3)
    run = compiled(layers)
    run(x)
    other_layers, other_run = copy.deepcopy((layers, run))
    other_layers[0].weight.data.mul_(2)
    layers[0].weight = nn.Parameter(torch.randn(3, 8).T)
    run(x)
    layers[0].weight.data.mul_(3)
    torch.testing.assert_close([run(x), other_run(x)], [layers(x), other_layers(x)])


def test_a_nan_passes_through_and_a_wrong_width_is_refused():
    run = compiled(layers_of([2, 4, 1]))
    assert run(torch.tensor([[torch.nan, 0], [0, 0]])).isnan()[:, 0].tolist() == [True, False]
    with pytest.raises(RuntimeError, match="2 inputs was given 3"):
        run(torch.zeros(1, 3))


def test_hooks_and_swapped_layers_are_honoured():
    spec = InputSpec.of(EnvSpec(observation=Box(-1, 1, (3,)), action=Discrete(2)), (8, 8))
    network = Network(Choice.resolve(Registry(), "encoder", {"name": Mlp}), spec, 2)
    x, seen = torch.randn(4, 3), []
    inputs = Inputs(x, x, {}, spec.parts)
    with Arithmetic(compiled=True):
        network(inputs)
        with network.encoder.layers[1].register_forward_hook(lambda *_: seen.append(1)):
            network(inputs)
        network.encoder.layers[1] = nn.Sigmoid()
        swapped = network(inputs)
    assert seen == [1]
    assert torch.equal(swapped, network(inputs))
