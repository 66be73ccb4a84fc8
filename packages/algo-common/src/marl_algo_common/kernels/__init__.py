"""Building blocks for layers that are compiled with `marl_core.jit`.

A *vector* holds sixteen float32, and has the four arithmetic operators. A *block* is an array
[rows, 16], with a vector in each row. Arrays are float32 and C-contiguous, places count elements,
and no bound is checked. Importing this imports numba, which is slow, so do it at first use.
"""

from marl_algo_common.kernels.blocks import LOG2_E, attention_weights, multiply, over_keys, softmax
from marl_algo_common.kernels.lanes import copy, exp2, filled, load, matrix, maximum, spread, store
from marl_algo_common.kernels.tanh import tanh_in_place
from marl_algo_common.layers.arithmetic import LANES

__all__ = [
    "LANES",
    "LOG2_E",
    "attention_weights",
    "copy",
    "exp2",
    "filled",
    "load",
    "matrix",
    "maximum",
    "multiply",
    "over_keys",
    "softmax",
    "spread",
    "store",
    "tanh_in_place",
]
