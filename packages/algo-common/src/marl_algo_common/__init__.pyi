from .actions import ActionScale
from .batches import pieces, restore_transition, stack_transitions, take_steps, transition_state
from .descent import Adam, Optimiser, linear
from .device import prepare_torch
from .exporting import export
from .masks import double_q, masked
from .memory import require_memory
from .networks import Activation, Mlp, relu_mlp, soft_update
from .pace import Pace
from .products import dense, round_rows
from .replay import Replay
from .ring import Ring
from .saving import Saved, module_state, restore_module
from .targets import Successors, Target, Valuer

__all__ = [
    "ActionScale",
    "Activation",
    "Adam",
    "Mlp",
    "Optimiser",
    "Pace",
    "Replay",
    "Ring",
    "Saved",
    "Successors",
    "Target",
    "Valuer",
    "dense",
    "double_q",
    "export",
    "linear",
    "masked",
    "module_state",
    "pieces",
    "prepare_torch",
    "relu_mlp",
    "require_memory",
    "restore_module",
    "restore_transition",
    "round_rows",
    "soft_update",
    "stack_transitions",
    "take_steps",
    "transition_state",
]
