"""Units for returns that span five orders of magnitude.

They run from a coarse element at a load to a fine one far from it. In plain units, the few large
ones would drown out the many close decisions.
"""

from torch import Tensor

_MAX_RELATIVE = 5.0
_LOG_UNIT = 3.0  # keeps a network's outputs of order one


def squashed(values: Tensor, resolution: float) -> Tensor:
    """Linear below the resolution, and logarithmic above it."""
    return (values / resolution).asinh() / _LOG_UNIT


def unsquashed(output: Tensor, resolution: float) -> Tensor:
    return resolution * (_LOG_UNIT * output).clamp(-20, 20).sinh()


def relative_advantage(advantage: Tensor, value: Tensor, resolution: float) -> Tensor:
    """A positive factor that depends only on the state leaves the best action the same."""
    return (advantage / (value.abs() + resolution)).clamp(-_MAX_RELATIVE, _MAX_RELATIVE)
