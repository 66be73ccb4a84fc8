"""ASMR++: PPO and DQN on a message-passing network, for agents that split."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
