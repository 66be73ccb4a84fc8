import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_sequence

from marl_algo_qmix.recurrence import gru_episodes, gru_step


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=5))
def test_values_and_gradients_are_torchs_own(lengths):
    torch.manual_seed(0)
    gru = torch.nn.GRU(2, 3).double()
    packed = pack_sequence([torch.randn(n, 2).double() for n in sorted(lengths, reverse=True)])
    drive = torch.nn.functional.linear(packed.data, gru.weight_ih_l0, gru.bias_ih_l0)
    own = gru.weight_hh_l0, gru.bias_hh_l0
    ours, theirs = gru_episodes(drive, packed.batch_sizes.tolist(), *own), gru(packed)[0].data
    torch.testing.assert_close(ours, theirs)
    pull, weights = torch.randn_like(ours), list(gru.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(h, weights, pull) for h in (ours, theirs)))
    first = slice(len(lengths))
    torch.testing.assert_close(gru_step(drive[first], 0 * ours[first], *own), theirs[first])
