import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils.rnn import pack_sequence

from marl_algo_common import packed_order
from marl_algo_common.layers.arithmetic import Arithmetic
from marl_algo_common.layers.recurrence import GruCell
from marl_core.toolkit import TorchGenerator


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=5))
def test_values_and_gradients_are_torchs_own(lengths):
    with TorchGenerator(0):
        gru, cell = nn.GRU(2, 3).double(), GruCell(2, 3).double()
        packed = pack_sequence([torch.randn(n, 2).double() for n in sorted(lengths, reverse=True)])
        first, pull = torch.randn(len(lengths), 3).double(), torch.randn(sum(lengths), 3).double()
    cell.load_state_dict({name[:-3]: value for name, value in gru.state_dict().items()})
    ours = cell.unroll(packed.data, packed.batch_sizes.tolist(), first)
    theirs = gru(packed, first[None])[0].data
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        torch.autograd.grad(ours, list(cell.parameters()), pull),
        torch.autograd.grad(theirs, list(gru.parameters()), pull),
    )


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=20), st.integers(1, 40), st.integers(1, 70))
def test_the_compiled_passes_are_the_torch_ones(lengths, inputs, width):
    sizes = packed_order(np.array(lengths), 1)[1]
    with TorchGenerator(0):
        cell, x = GruCell(inputs, width), torch.randn(sum(sizes), inputs, requires_grad=True)
        first, pull = torch.randn(sizes[0], width), torch.randn(len(x), width)

    def results():
        hidden = cell.unroll(x, sizes, first)
        with torch.no_grad():
            unrecorded = cell.unroll(x, sizes, first), cell(x[: sizes[0]], first)
        return hidden, *unrecorded, *torch.autograd.grad(hidden, [x, *cell.parameters()], pull)

    expected = results()
    with Arithmetic(compiled=True):
        torch.testing.assert_close(results(), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("compiled", [False, True])
def test_changes_in_place_are_harmless_or_refused(compiled):
    cell, x, first = GruCell(4, 8), torch.randn(6, 4), torch.randn(3, 8)
    with Arithmetic(compiled=compiled):
        kept, changed, spoiled = (cell.unroll(x, [3, 3], first) for _ in range(3))
    expected = torch.autograd.grad(kept.relu().sum(), cell.weight_hh)
    first.zero_()
    torch.testing.assert_close(torch.autograd.grad(changed.relu_().sum(), cell.weight_hh), expected)
    x.zero_()
    with pytest.raises(RuntimeError, match="inplace"):
        spoiled.sum().backward()


@pytest.mark.parametrize("compiled", [False, True])
def test_a_second_derivative_is_refused(compiled):
    x = torch.randn(6, 4, requires_grad=True)
    with Arithmetic(compiled=compiled):
        hidden = GruCell(4, 8).unroll(x, [3, 3], torch.zeros(3, 8))
    with pytest.raises(RuntimeError, match="no second derivative"):
        torch.autograd.grad(hidden.sum(), x, create_graph=True)


def test_sequences_are_packed_by_time_and_longest_first():
    order, sizes = packed_order(np.array([1, 3, 2]), agents=2)
    assert (order[::2] // 2).tolist() == [1, 4, 0, 2, 5, 3]
    assert (order[1::2] - order[::2]).tolist() == [1] * 6
    assert sizes == [6, 4, 2]
