"""Networks and optimisers as NumPy arrays, which is how core saves them."""

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from marl_core import Array, State, UsageError


def module_state(module: nn.Module) -> State:
    return {name: _to_array(tensor) for name, tensor in module.state_dict().items()}


def restore_module(module: nn.Module, state: State) -> None:
    expected = {name: tuple(tensor.shape) for name, tensor in module.state_dict().items()}
    saved = {name: array.shape for name, array in state.items()}
    for name in expected | saved:
        if expected.get(name) != saved.get(name):
            raise UsageError(
                f"The saved network doesn't fit: its '{name}' has shape {saved.get(name)}, "
                f"and this one's has {expected.get(name)}. Use the sizes that it was trained with."
            )
    module.load_state_dict({name: torch.tensor(array) for name, array in state.items()})


def optimiser_state(optimiser: Optimizer) -> State:
    """The moments and step counts. Rates come from settings, so they aren't saved."""
    return {
        str(index): {name: _to_array(tensor) for name, tensor in slots.items()}
        for index, slots in sorted(optimiser.state_dict()["state"].items())
    }


def restore_optimiser(optimiser: Optimizer, state: State) -> None:
    slots = {
        int(index): {name: torch.tensor(array) for name, array in saved.items()}
        for index, saved in state.items()
    }
    optimiser.load_state_dict({**optimiser.state_dict(), "state": slots})


def _to_array(tensor: Tensor) -> Array:
    return tensor.detach().to("cpu", copy=True).numpy()
