import math

import pytest
import torch

from marl_algo_asmr.value_transform import relative_advantage, squashed, unsquashed

T = torch.tensor


def test_squashing_is_linear_then_logarithmic_and_can_be_undone():
    values = T([-1e-5, 1.0, 100.0])
    small, one, hundred = squashed(values, 0.01).tolist()
    assert small == pytest.approx(-1e-3 / 3)
    assert hundred - one == pytest.approx(math.log(100) / 3, rel=1e-4)
    torch.testing.assert_close(unsquashed(squashed(values, 0.01), 0.01), values, rtol=1e-5, atol=0)


def test_advantages_are_relative_to_the_value_and_bounded():
    assert relative_advantage(T([1.0, -90.0]), T([-3.0, 1.0]), 1.0).tolist() == [0.25, -5]
