from .env import BattleEnv, BattleSettings

__all__ = ["BattleEnv", "BattleSettings"]
