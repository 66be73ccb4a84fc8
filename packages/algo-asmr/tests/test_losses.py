import torch

from marl_algo_asmr import losses

T = torch.tensor


def test_dueling():
    assert losses.dueling(T([[10.0, 1.0, 3.0]])).tolist() == [[9, 11]]


def test_sums_and_means_by_group():
    values, group = T([1.0, 2.0, 6.0, 4.0]), T([0, 0, 0, 2])
    assert losses.sum_by(values, group, 3).tolist() == [9, 0, 4]
    assert losses.mean_by(values, group, T([True, True, False, True]), 3).tolist() == [1.5, 0, 4]
