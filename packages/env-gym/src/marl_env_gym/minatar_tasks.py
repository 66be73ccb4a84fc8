"""Importing this registers MinAtar's games, which MinAtar leaves to its users."""

import gymnasium
import minatar.gym

if "MinAtar/Breakout-v1" not in gymnasium.registry:
    minatar.gym.register_envs()
