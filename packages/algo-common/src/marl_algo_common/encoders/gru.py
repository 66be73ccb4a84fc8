"""The encoder `gru`, and memory for any other."""

from attrs import evolve
from torch import Tensor, nn

from marl_algo_common.encoders.inputs import Inputs, InputSpec
from marl_algo_common.encoders.mlp import Mlp
from marl_algo_common.layers.recurrence import GruCell
from marl_algo_common.memory_estimates import require_weights
from marl_core import Needs


class Recurrent(nn.Module):
    """A GRU of that `width` after an encoder whose embedding has that `size`."""

    def __init__(self, base: nn.Module, size: int, width: int) -> None:
        super().__init__()
        require_weights(3 * width * (size + width), "learner.hidden")
        self.base, self.cell, self.memory_size = base, GruCell(size, width), width

    def forward(self, inputs: Inputs, memory: Tensor) -> tuple[Tensor, Tensor]:
        hidden: Tensor = self.cell(self.base(inputs), memory)
        return hidden, hidden

    def unroll(self, inputs: Inputs, sizes: list[int], memory: Tensor) -> Tensor:
        """The embeddings of whole sequences, faster than `forward` at each time."""
        return self.cell.unroll(self.base(inputs), sizes, memory)


class Gru(Recurrent):
    """The encoder `gru`: an `mlp` whose last hidden layer is a GRU."""

    needs = Needs(team="fixed")
    Settings = Mlp.Settings

    def __init__(self, settings: Mlp.Settings, spec: InputSpec) -> None:
        *earlier, width = spec.hidden
        base = Mlp(settings, evolve(spec, hidden=tuple(earlier)))
        super().__init__(base, (spec.size, *earlier)[-1], width)
