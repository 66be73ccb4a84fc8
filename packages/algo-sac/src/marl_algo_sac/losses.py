"""SAC's equations. L is log π, summed over the action's dimensions with any entropy weights."""

from torch import Tensor


def actor_loss(values: Tensor, log_density: Tensor, temperature: Tensor) -> Tensor:
    """mean(α L − min Q). Q is [rows, 2]; L is [rows]."""
    return (temperature * log_density - values.min(dim=1).values).mean()


def temperature_loss(log_temperature: Tensor, log_density: Tensor, dimensions: int) -> Tensor:
    """−log α · mean(L − d), with L detached: α rises while the entropy is below −d."""
    return -log_temperature * (log_density.detach().mean() - dimensions)
