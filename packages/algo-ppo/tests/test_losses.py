import pytest
import torch

from marl_algo_ppo import losses

T = torch.tensor


def test_the_policy_loss_clips_only_what_would_gain():
    log_ratio = T([2.0, 2.0, 0.5, 0.5]).log()
    assert losses.policy_loss(log_ratio, T([1.0, -1.0, 1.0, -1.0]), 0.2).item() == pytest.approx(
        -(1.2 - 2 + 0.5 - 0.8) / 4
    )


@pytest.mark.parametrize(("clip", "expected"), [(None, (0 + 4) / 2), (0.5, (0.25 + 4) / 2)])
def test_the_value_loss(clip, expected):
    assert losses.value_loss(T([1.0, 2.0]), T([0.0, 0.0]), T([1.0, 0.0]), clip).item() == expected
