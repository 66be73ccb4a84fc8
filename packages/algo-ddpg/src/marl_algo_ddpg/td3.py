"""TD3 (Fujimoto et al., arXiv:1802.09477)."""

from typing import ClassVar

from marl_algo_ddpg.config import Td3Settings
from marl_algo_ddpg.ddpg import Ddpg


class Td3(Ddpg):
    """DDPG with twin critics, a delayed actor and a smoothed target."""

    Settings: ClassVar[type] = Td3Settings
    critic_count = 2
