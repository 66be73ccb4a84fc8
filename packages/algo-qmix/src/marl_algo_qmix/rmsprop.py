"""The optimiser of the QMIX paper."""

from torch import Tensor

from marl_algo_common import Optimiser

_DECAY, _EPS = 0.99, 1e-5


class RmsProp(Optimiser):
    """v ← 0.99 v + 0.01 g², then θ ← θ − rate · g / (√v + ε)."""

    moments = 1

    def move(
        self,
        parameters: list[Tensor],
        gradients: list[Tensor],
        steps: list[Tensor],
        moments: list[list[Tensor]],
        rate: float,
    ) -> None:
        for parameter, gradient, square in zip(parameters, gradients, moments[0], strict=True):
            square.mul_(_DECAY).addcmul_(gradient, gradient, value=1 - _DECAY)
            parameter.addcdiv_(gradient, square.sqrt().add_(_EPS), value=-rate)
