"""Learners and networks as NumPy arrays, which is how core saves them."""

from collections import deque
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler

from marl_core import State, UsageError


class Saved:
    """Gives `state` and `restore` to a class that names, in `saved`, what changes as it learns.

    Each is a network, a tensor, an optimiser or its scheduler, a generator, plain data, anything
    with those two methods, or a dict of them. A subclass names only what it adds.
    """

    saved: ClassVar[tuple[str, ...]] = ()

    def state(self) -> State:
        return {name.lstrip("_"): _state(getattr(self, name)) for name in self._all_saved()}

    def restore(self, state: State) -> None:
        for name in self._all_saved():
            setattr(self, name, _restored(getattr(self, name), state[name.lstrip("_")]))

    def _all_saved(self) -> dict[str, None]:
        lists = (vars(cls).get("saved", ()) for cls in reversed(type(self).__mro__))
        return dict.fromkeys(name for names in lists for name in names)

    def can_save(self) -> bool:
        return True


def _state(part: Any) -> Any:
    match part:
        case nn.Module():
            return module_state(part)
        case Tensor():
            return part.detach().to("cpu", copy=True).numpy()
        case torch.optim.Optimizer():
            return _torch_optimiser_state(part)
        case np.random.Generator():
            return part.bit_generator.state
        case LRScheduler():
            return dict(part.state_dict())
        case deque():
            return list(part)
        case dict():
            return {str(key): _state(value) for key, value in part.items()}
    return part.state() if hasattr(part, "restore") else part


def _restored(part: Any, state: Any) -> Any:
    match part:
        case nn.Module():
            restore_module(part, state)
        case Tensor():
            part.data.copy_(torch.tensor(state))
        case torch.optim.Optimizer():
            _restore_torch_optimiser(part, state)
        case np.random.Generator():
            part.bit_generator.state = state
        case LRScheduler():
            part.load_state_dict(state)
        case deque():
            return deque(state, part.maxlen)
        case dict():
            return {key: _restored(value, state[str(key)]) for key, value in part.items()}
        case _ if hasattr(part, "restore"):
            part.restore(state)
        case _:
            return state
    return part


def _torch_optimiser_state(optimiser: torch.optim.Optimizer) -> State:
    own = optimiser.state_dict()
    return {"slots": _state(own["state"]), "rates": [group["lr"] for group in own["param_groups"]]}


def _restore_torch_optimiser(optimiser: torch.optim.Optimizer, state: State) -> None:
    groups = zip(optimiser.state_dict()["param_groups"], state["rates"], strict=True)
    slots = {
        int(index): {k: torch.tensor(v) if isinstance(v, np.ndarray) else v for k, v in own.items()}
        for index, own in state["slots"].items()
    }
    optimiser.load_state_dict({"state": slots, "param_groups": [g | {"lr": r} for g, r in groups]})


def module_state(module: nn.Module) -> State:
    """Return a module's weights and buffers as arrays, for a checkpoint."""
    return {name: t.to("cpu", copy=True).numpy() for name, t in module.state_dict().items()}


def restore_module(module: nn.Module, state: State) -> None:
    """Load what `module_state` returned into a module of the same shape."""
    expected = {name: tuple(tensor.shape) for name, tensor in module.state_dict().items()}
    saved = {name: array.shape for name, array in state.items()}
    for name in expected | saved:
        if expected.get(name) != saved.get(name):
            raise UsageError(
                f"The saved network doesn't fit: its '{name}' has shape {saved.get(name)}, "
                f"and this one's has {expected.get(name)}. "
                "Use the encoder and sizes that it was trained with."
            )
    module.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
