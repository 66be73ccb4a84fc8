from .actions import ActionScale
from .batches import (
    PIECE_ROWS,
    pieces,
    restore_transition,
    stack_transitions,
    take_steps,
    transition_state,
)
from .descent import Adam, Optimiser, linear
from .device import prepare_torch
from .exporting import export
from .late_rewards import Creditable, LateRewards
from .masks import double_q, masked
from .memory import require_update, require_weights
from .networks import Activation, Mlp, relu_mlp, soft_update
from .pace import Pace
from .products import dense, round_rows
from .replay import Replay
from .ring import Ring
from .saving import Saved, module_state, restore_module
from .targets import Successors, Target, Valuer

__all__ = [
    "PIECE_ROWS",
    "ActionScale",
    "Activation",
    "Adam",
    "Creditable",
    "LateRewards",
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
    "require_update",
    "require_weights",
    "restore_module",
    "restore_transition",
    "round_rows",
    "soft_update",
    "stack_transitions",
    "take_steps",
    "transition_state",
]
