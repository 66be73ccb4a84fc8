import torch

from marl_algo_qmix.rmsprop import RmsProp


def test_it_moves_like_torchs():
    ours, theirs = (torch.tensor([1.0, -2.0], requires_grad=True) for _ in range(2))
    optimiser, reference = RmsProp([ours], 0.01), torch.optim.RMSprop([theirs], 0.01, eps=1e-5)
    for _ in range(5):
        optimiser.descend([ours.pow(3).sum()])
        reference.zero_grad()
        theirs.pow(3).sum().backward()
        reference.step()
    assert torch.equal(ours, theirs)
