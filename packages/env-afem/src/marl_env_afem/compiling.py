"""How the inner loops are compiled."""

from marl_core import jit

compiled = jit(inline="always")
"""Compiled at first use, kept on disk, and inlined into its compiled callers."""
