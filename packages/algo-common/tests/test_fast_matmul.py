import pytest
import torch

from marl_algo_common import dense, mlp, round_rows
from marl_algo_common.layers.fast_matmul import OneDnnDense


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN here")
@pytest.mark.parametrize("layer", [dense, OneDnnDense.apply])
@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize(
    ("rows", "inputs", "outputs"), [(256, 256, 256), (130, 190, 170), (1, 3, 2)]
)
def test_values_and_gradients_match_double_precision(layer, frozen, rows, inputs, outputs):
    generator = torch.Generator().manual_seed(0)
    shapes = [(rows, inputs), (outputs, inputs), (outputs,), (rows, outputs)]
    *arguments, upstream = (torch.randn(shape, generator=generator) for shape in shapes)

    def results(function, dtype):
        x, weight, bias = (tensor.to(dtype, copy=True) for tensor in arguments)
        wanted = [tensor.requires_grad_() for tensor in ([x] if frozen else [x, weight, bias])]
        y = function(x, weight, bias)
        return [t.double() for t in (y, *torch.autograd.grad(y, wanted, upstream.to(dtype)))]

    expected = results(torch.nn.functional.linear, torch.float64)
    torch.testing.assert_close(results(layer, torch.float32), expected, atol=2e-4, rtol=1e-4)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN here")
def test_a_gradient_penalty_has_the_standard_gradient():
    x, weight = (torch.randn(shape, requires_grad=True) for shape in ((5, 3), (4, 3)))

    def gradient(layer):
        (slope,) = torch.autograd.grad(layer(x, weight, None).tanh().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), weight)

    torch.testing.assert_close(gradient(OneDnnDense.apply), gradient(torch.nn.functional.linear))


def test_rows_are_rounded_to_few_sizes_and_the_padding_never_shows():
    assert [round_rows(rows) for rows in (0, 7, 192, 256, 1_025)] == [0, 7, 192, 256, 1_152]
    network = mlp((64, 64, 3))
    x = torch.randn(1_025, 64, generator=torch.Generator().manual_seed(1))
    torch.testing.assert_close(network(x), torch.cat([network(part) for part in x.split(100)]))


def test_a_stack_is_a_sequential_whose_hooks_still_run():
    stack, x, seen = mlp((3, 5, 2)), torch.randn(4, 3), []
    assert torch.equal(stack(x), torch.nn.Sequential(*stack)(x))
    stack[0].register_forward_hook(lambda layer, given, output: seen.append(output.shape))
    stack(x)
    assert seen == [(4, 5)]
