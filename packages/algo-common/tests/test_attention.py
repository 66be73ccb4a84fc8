import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from marl_algo_common import Arithmetic, attend


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("queries", "masks", "keys", "width"),
    [(1, 1, 1, 16), (16, 16, 51, 16), (129, 129, 7, 48), (70, 1, 70, 16), (5, 5, 6, 20)],
)
def test_values_and_gradients_are_torchs_own(compiled, queries, masks, keys, width):
    torch.manual_seed(0)
    given = [
        (2 * torch.randn(2, 3, count, width)).requires_grad_() for count in (queries, keys, keys)
    ]
    hidden, pull = -1e4 * (torch.rand(2, masks, keys) < 0.5), torch.randn(2, queries, 3 * width)
    hidden[..., 0] = 0
    with Arithmetic(compiled):
        ours = attend(*given, hidden)
    theirs = scaled_dot_product_attention(*given, hidden[:, None]).transpose(1, 2).flatten(2)
    results = ([y, *torch.autograd.grad(y, given, pull)] for y in (ours, theirs))
    torch.testing.assert_close(*results, atol=2e-4, rtol=1e-4)


def test_a_key_hidden_by_minus_infinity_has_no_weight():
    queries, keys, values = (
        torch.randn(1, 1, 1, 16),
        torch.randn(1, 1, 2, 16),
        torch.randn(1, 1, 2, 16),
    )
    with Arithmetic(compiled=True):
        seen = attend(queries, keys, values, torch.tensor([[[-torch.inf, 0]]]))
    torch.testing.assert_close(seen[0, 0], values[0, 0, 1])
