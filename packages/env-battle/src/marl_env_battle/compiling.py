"""How the simulator is compiled."""

from marl_core import jit

compiled = jit(error_model="numpy")
inner = jit(error_model="numpy", _nrt=False)
"""For a function that makes no array. Counting references to arguments would double its time."""
