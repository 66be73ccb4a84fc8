"""Reinforcement learning with one or many agents, from plugins.

The public names are listed in `__init__.pyi` and imported at first use, so that
registering a plugin stays fast.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
