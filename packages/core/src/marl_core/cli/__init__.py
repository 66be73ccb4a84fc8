"""The `marl-core` command."""

from marl_core.cli.app import main

__all__ = ["main"]
