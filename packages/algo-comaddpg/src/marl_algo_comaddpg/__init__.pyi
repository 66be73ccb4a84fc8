from .comaddpg import CoMaddpg

__all__ = ["CoMaddpg"]
