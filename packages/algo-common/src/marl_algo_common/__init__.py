"""What marl-core's algorithms share: buffers, network blocks and target updates."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
