"""What `marl-core new` copies.

Components are plain modules, so that they are linted too, unless they import torch.
"""
