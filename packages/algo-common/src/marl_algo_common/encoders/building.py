"""Building the encoder that a setting names."""

import numpy as np
import torch
from attrs import evolve
from torch import Tensor, nn

from marl_algo_common.encoders.gru import Recurrent
from marl_algo_common.encoders.inputs import Inputs, InputSpec
from marl_algo_common.encoders.mlp import Mlp
from marl_core import Choice, UsageError

_ROWS = 2


def build_encoder(choice: Choice, spec: InputSpec, recurrent: bool | None = False) -> nn.Module:
    """With `recurrent`, a GRU follows an encoder that has no memory. None refuses any memory."""
    encoder = _built(choice, spec, recurrent=bool(recurrent))
    has_memory = getattr(encoder, "memory_size", 0)
    if has_memory and recurrent is None:
        raise UsageError(
            f"The encoder '{choice.name}' has memory, which this learner can't train: it learns "
            "from single steps. Choose another encoder, or a learner such as ppo or qmix."
        )
    if recurrent and not has_memory:
        return Recurrent(encoder, embedding_size(encoder, spec, choice.label), spec.hidden[-1])
    return encoder


def _built(choice: Choice, spec: InputSpec, recurrent: bool) -> nn.Module:
    if recurrent and choice.cls is Mlp:  # the GRU stands for the last hidden layer
        spec = evolve(spec, hidden=spec.hidden[:-1])
    try:
        encoder = choice.build(spec)
    except (TypeError, AttributeError) as error:
        error.add_note(
            "An encoder is built as cls(settings, spec); spec.size is its input's width."
        )
        raise
    if not isinstance(encoder, nn.Module):
        raise UsageError(f"The encoder '{choice.name}' must be a torch.nn.Module.")
    for module in encoder.modules():  # as buffers, plain tensors are saved and moved with the rest
        for name, value in list(vars(module).items()):
            if isinstance(value, Tensor):
                delattr(module, name)
                module.register_buffer(name, value)
    return encoder


@torch.no_grad()
def embedding_size(encoder: nn.Module, spec: InputSpec, label: str = "the encoder") -> int:
    """Found by a pass over zeros, which also gives any lazy layers their weights."""
    inputs = Inputs(
        torch.zeros(_ROWS, spec.vector_size),
        torch.zeros(_ROWS, spec.feature_size),
        {
            name: torch.from_numpy(np.zeros((_ROWS, *part.shape), part.dtype))
            for name, part in spec.parts.items()
            if part.image
        },
        spec.parts,
    )
    if spec.edge_features is not None:
        inputs.edges = torch.tensor([[0, 1], [1, 0]])
        inputs.edge_features = torch.zeros(2, spec.edge_features)
    encoder.eval()
    if size := getattr(encoder, "memory_size", 0):
        result = encoder(inputs, torch.zeros(_ROWS, size))
        if not (isinstance(result, tuple) and getattr(result[-1], "shape", None) == (_ROWS, size)):
            raise UsageError(
                f"With a `memory_size`, {label} must give a pair: its embedding, and the next "
                f"memory as [rows, {size}]."
            )
        result = result[0]
    else:
        result = encoder(inputs)
    if not (isinstance(result, Tensor) and result.dim() == 2 and len(result) == _ROWS):
        found = (
            f"shape {list(result.shape)}" if isinstance(result, Tensor) else type(result).__name__
        )
        raise UsageError(
            f"An embedding is a tensor [rows, width], but for {_ROWS} rows {label} gave {found}."
        )
    return result.shape[1]
