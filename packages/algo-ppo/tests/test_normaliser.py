import pytest
import torch

from marl_algo_ppo.normaliser import Normaliser


def test_moments_match_the_whole_and_wait_for_commit():
    x = 1000 + torch.randn(50, 2, generator=torch.Generator().manual_seed(0)) * torch.tensor([3, 0])
    normaliser = Normaliser(2)
    for part in x.split([1, 0, 20, 29]):
        normaliser.absorb(part)
    assert (normaliser(x) == 10).all()
    normaliser.commit()
    torch.testing.assert_close(normaliser.mean, x.mean(dim=0))
    assert normaliser.std.tolist() == [pytest.approx(x[:, 0].std(correction=0).item(), rel=1e-5), 1]
