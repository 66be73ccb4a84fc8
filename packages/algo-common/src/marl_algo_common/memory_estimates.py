"""Estimates of what training takes, so that a run that can't fit is refused at once."""

from torch import nn

from marl_core import require_memory

# A float32 weight, its gradient and two moments, a target's and policies' copies, and a save's.
_BYTES_PER_WEIGHT = 40
_BYTES_PER_ACTIVATION = 12  # kept for the backward pass, with its gradient and a temporary


def require_weights(count: int, settings: str) -> None:
    """Refuse so many weights if they would not fit in memory.

    Call it before the weights are made, as even that can take minutes.
    """
    require_memory(_BYTES_PER_WEIGHT * count, f"A network of {count:,} weights", settings)


def require_update(model: nn.Module, rows: float, settings: str, other_bytes: float = 0) -> None:
    """Refuse a gradient step on so many `rows` if it would not fit in memory."""
    weights = sum(parameter.numel() for parameter in model.parameters())
    width = sum(len(parameter) for parameter in model.parameters() if parameter.dim() == 2)
    size = _BYTES_PER_WEIGHT * weights + _BYTES_PER_ACTIVATION * rows * width + other_bytes
    require_memory(size, "An update", settings)
