from .device import prepare_torch
from .memory import require_memory
from .networks import Activation, Mlp, soft_update
from .replay import Replay
from .ring import Ring
from .torch_state import module_state, optimiser_state, restore_module, restore_optimiser

__all__ = [
    "Activation",
    "Mlp",
    "Replay",
    "Ring",
    "module_state",
    "optimiser_state",
    "prepare_torch",
    "require_memory",
    "restore_module",
    "restore_optimiser",
    "soft_update",
]
