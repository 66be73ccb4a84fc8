import pytest
import torch

from marl_algo_sac import losses

T = torch.tensor


def test_the_actor_loss():
    assert losses.actor_loss(T([[3.0, 1.0], [2.0, 4.0]]), T([-2.0, 4.0]), T(0.5)).item() == -1


@pytest.mark.parametrize(("log_density", "gradient"), [(5.0, -3.0), (-1.0, 3.0)])
def test_the_temperature_rises_only_while_entropy_is_short(log_density, gradient):
    log_temperature, density = T(0.3, requires_grad=True), T([log_density], requires_grad=True)
    losses.temperature_loss(log_temperature, density, 2).backward()
    assert (log_temperature.grad.item(), density.grad) == (gradient, None)
