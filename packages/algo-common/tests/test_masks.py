from torch import tensor

from marl_algo_common import double_q


def test_double_q_values_the_online_networks_legal_choice():
    online, target = tensor([[1.0, 2.0, 9.0]]), tensor([[50.0, 20.0, 30.0]])
    assert double_q(online, target, None).item() == 30
    assert double_q(online, target, tensor([[True, True, False]])).item() == 20
