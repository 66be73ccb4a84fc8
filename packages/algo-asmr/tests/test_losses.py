import torch

from marl_algo_asmr import losses

T = torch.tensor


def test_dueling_and_double_q():
    assert losses.dueling(T([[10.0, 1.0, 3.0]])).tolist() == [[9, 11]]
    online, target = T([[1.0, 2.0, 9.0]]), T([[50.0, 20.0, 30.0]])
    assert losses.double_q(online, target, None).item() == 30
    assert losses.double_q(online, target, T([[True, True, False]])).item() == 20


def test_sums_and_means_by_group():
    values, group = T([1.0, 2.0, 6.0, 4.0]), T([0, 0, 0, 2])
    assert losses.sum_by(values, group, 3).tolist() == [9, 0, 4]
    assert losses.mean_by(values, group, T([True, True, False, True]), 3).tolist() == [1.5, 0, 4]
