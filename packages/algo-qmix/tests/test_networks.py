import itertools

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from marl_algo_qmix import QmixSettings
from marl_algo_qmix.networks import Monotonic
from marl_core.toolkit import TorchGenerator

SETTINGS = QmixSettings(mixing_width=4, hyper_width=5)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 2**31), st.integers(1, 4))
def test_the_mixer_is_monotone_so_greedy_agents_maximise_it(seed, agents):
    generator = torch.Generator().manual_seed(seed)
    with TorchGenerator(seed):
        mixer = Monotonic(SETTINGS, agents, 6).double()
    mix = mixer.at(torch.randn(5, 6, generator=generator).double())
    utilities = 3 * torch.randn(5, agents, 3, generator=generator).double()
    joint = torch.tensor(list(itertools.product(range(3), repeat=agents)))
    every = utilities[:, range(agents), joint].requires_grad_()
    values = mix(every)
    assert (torch.autograd.grad(values.sum(), every)[0] >= 0).all()
    torch.testing.assert_close(mix(utilities.amax(dim=2)[:, None])[:, 0], values.amax(dim=1))
