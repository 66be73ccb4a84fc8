import math

import pytest
import torch

from marl_algo_qmix.losses import mixed, td_loss


def test_the_mixture_on_worked_numbers():
    weights = [[[1.0, 0], [1, 2]]], [[0.0, -5]], [[2.0, 3]], [[0.5]]
    value = mixed(torch.tensor([[[1.0, 2]]]), *map(torch.tensor, weights))
    assert value.item() == pytest.approx(2 * 3 + 3 * (math.exp(-1) - 1) + 0.5)


def test_the_loss_on_worked_numbers():
    assert td_loss(torch.tensor([[1.0], [-3]]), torch.tensor([2.0, 1])).item() == 5.5
