import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils.rnn import pack_sequence

from marl_algo_common import packed_order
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


def test_sequences_are_packed_by_time_and_longest_first():
    order, sizes = packed_order(np.array([1, 3, 2]), agents=2)
    assert (order[::2] // 2).tolist() == [1, 4, 0, 2, 5, 3]
    assert (order[1::2] - order[::2]).tolist() == [1] * 6
    assert sizes == [6, 4, 2]
