import math

import pytest
import torch
from torch.distributions import Normal, TanhTransform, TransformedDistribution

from marl_algo_ace import losses

T = torch.tensor


def test_with_unit_weights_the_log_density_is_the_squashed_gaussians():
    mean, log_std, noise = 0.5 * torch.randn(3, 50, 4, generator=torch.Generator().manual_seed(0))
    action, log_density = losses.squashed_sample(mean, log_std, noise, torch.ones(4))
    squashed = TransformedDistribution(Normal(mean, log_std.exp()), TanhTransform())
    torch.testing.assert_close(log_density, squashed.log_prob(action).sum(dim=1), atol=2e-3, rtol=0)


def test_weights_scale_each_dimension_and_leave_sampling_alone():
    # u = (0, 1): the terms are -0.918939, and -0.125 - 0.693147 - 0.918939 + 0.867559.
    arguments = T([[0.0, 0.0]]), T([[0.0, math.log(2)]]), T([[0.0, 0.5]])
    action, log_density = losses.squashed_sample(*arguments, T([1.5, 0.5]))
    assert action[0].tolist() == pytest.approx([0, math.tanh(1)])
    assert log_density.item() == pytest.approx(1.5 * -0.918939 + 0.5 * -0.869527, abs=1e-5)


def test_the_critic_target():
    target = losses.critic_target(
        T([1.0, 2.0]), T([False, True]), T([[10.0, 8.0], [5.0, 6.0]]), T([-2.0, 1.0]), T(0.5), 0.9
    )
    assert target.tolist() == pytest.approx([1 + 0.9 * (8 + 1), 2])


def test_the_critic_loss_sums_both_critics():
    assert losses.critic_loss(T([[1.0, 2.0], [3.0, 0.0]]), T([1.0, 0.5])).item() == (5 + 4.5) / 2


def test_the_actor_loss():
    assert losses.actor_loss(T([[3.0, 1.0], [2.0, 4.0]]), T([-2.0, 4.0]), T(0.5)).item() == -1


@pytest.mark.parametrize(("log_density", "gradient"), [(5.0, -3.0), (-1.0, 3.0)])
def test_the_temperature_rises_only_while_entropy_is_short(log_density, gradient):
    log_temperature, density = T(0.3, requires_grad=True), T([log_density], requires_grad=True)
    losses.temperature_loss(log_temperature, density, 2).backward()
    assert (log_temperature.grad.item(), density.grad) == (gradient, None)
