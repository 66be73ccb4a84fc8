"""An encoder of the user's choice, with the head that a learner puts on it."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from marl_algo_common.encoders.building import build_encoder, embedding_size
from marl_algo_common.encoders.inputs import Inputs, InputSpec
from marl_algo_common.encoders.mlp import Mlp
from marl_algo_common.layers.arithmetic import goes_to_kernels
from marl_algo_common.layers.compiled_mlp import CompiledMlp, StandIn
from marl_algo_common.layers.dense import Stack, have_hooks, mlp
from marl_core import Array, Choice


class Network(nn.Module):
    """An encoder and a last dense layer, which map `Inputs` to [rows, outputs].

    Args:
        encoder: The learner's setting of that name.
        spec: What the encoder is told of its inputs.
        outputs: The width of the result.
        gain: A small one makes the outputs start near zero.
        head: Widths of any tanh layers between the encoder and the last layer.
        recurrent: Whether it must have memory, or None if the learner can't train any.
    """

    def __init__(
        self,
        encoder: Choice,
        spec: InputSpec,
        outputs: int,
        *,
        gain: float = 1.0,
        head: Sequence[int] = (),
        recurrent: bool | None = None,
    ) -> None:
        super().__init__()
        self.encoder = build_encoder(encoder, spec, recurrent)
        self.memory_size: int = getattr(self.encoder, "memory_size", 0)
        self.width = embedding_size(self.encoder, spec, encoder.label)
        self.head = mlp((self.width, *head, outputs), "tanh", gain)
        self._stand_in = StandIn()

    def forward(self, inputs: Inputs) -> Tensor:
        """For a network without memory."""
        x = inputs.vector
        if goes_to_kernels(x) and (compiled := self._compiled_for(x)):
            return compiled(inputs.flat)
        output: Tensor = self.head(self.encoder(inputs))
        return output

    def _compiled_for(self, x: Tensor) -> CompiledMlp | None:
        """For its layers as they are now, if they are all standard and none has a hook."""
        encoder, head = self._modules["encoder"], self._modules["head"]
        if type(encoder) is not Mlp or type(head) is not Stack:
            return None
        body: Any = encoder._modules["layers"]
        layers = [*body._modules.values(), *head._modules.values()]
        if type(body) is not Stack or have_hooks([encoder, body, head, *layers]):
            return None
        return self._stand_in.of(layers, x)

    def embed(
        self, inputs: Inputs, memory: Tensor, sizes: list[int] | None = None
    ) -> tuple[Tensor, Tensor]:
        """The encoder's output [rows, width], and the next memory.

        Given `sizes`, the rows are whole sequences, as in `torch.nn.utils.rnn.PackedSequence`:
        ordered by time, and longest first. `memory` is then that of the first `sizes[0]` rows.
        """
        encoder: Any = self.encoder
        if not self.memory_size:
            return encoder(inputs), memory
        if sizes is None:
            return cast("tuple[Tensor, Tensor]", encoder(inputs, memory))
        if hasattr(encoder, "unroll"):
            return encoder.unroll(inputs, sizes, memory), memory
        embeddings, start = [], 0
        for size in sizes:
            embedding, memory = encoder(inputs.take(slice(start, start + size)), memory[:size])
            embeddings.append(embedding)
            start += size
        return torch.cat(embeddings), memory


def packed_order(lengths: Array, agents: int) -> tuple[Array, list[int]]:
    """The order and `sizes` for `Network.embed`, of a fixed team's sequences laid end to end."""
    longest_first = np.argsort(-lengths, kind="stable")
    times = np.arange(lengths.max())[:, None]
    within = times < lengths[longest_first]  # [times, sequences]
    steps = ((lengths.cumsum() - lengths)[longest_first] + times)[within]
    order = (agents * steps[:, None] + np.arange(agents)).ravel()
    return order, (agents * within.sum(axis=1)).tolist()
