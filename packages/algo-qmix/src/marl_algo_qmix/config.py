"""The learners' settings. The defaults are sized for a CPU."""

from typing import Literal

from attrs import frozen
from attrs.validators import and_, deep_iterable, ge, gt, le

from marl_core import Choice, chosen, setting

_WIDTH = ge(1), le(16_384)


@frozen(kw_only=True)
class ValueSettings:
    hidden: int = setting(64, "Width of the agents' two layers.", *_WIDTH)
    recurrent: bool = setting(True, "The second layer is a GRU.")
    last_action: bool = setting(True, "An agent sees what it did last.")
    target: Choice = chosen("target", "greedy", "How the next state is valued.")
    double_q: bool = setting(True, "The online networks choose the next action.")
    discount: float = setting(0.95, "γ.", ge(0), le(1))
    trace_decay: float = setting(0.6, "λ of Peng's Q(λ); 0 is the one-step target.", ge(0), le(1))
    team_reward: Literal["sum", "mean", "own"] | None = setting(
        None, "Of the agents' rewards. Unset, it is the sum, with a notice if they differ."
    )
    scale_rewards: bool = setting(True, "Learn in units of the rewards' root mean square.")
    batch_size: int = setting(32, "Episodes in an update.", ge(1), le(100_000))
    updates_per_episode: float = setting(0.25, "For each episode of one copy.", gt(0))
    target_interval: int = setting(50, "Updates between copies to the target networks.", ge(1))
    optimiser: Literal["adam", "rmsprop"] = setting("adam", "The paper has RMSprop.")
    learning_rate: float = setting(1e-3, "The optimiser's, at the start.", gt(0))
    final_rate_share: float = setting(0.1, "The share of it left at the run's end.", gt(0), le(1))
    max_gradient_norm: float = setting(10.0, "Gradients are scaled down to this.", gt(0))
    exploration: tuple[float, float] = setting(
        (1.0, 0.05), "ε at the start, and in the end.", deep_iterable(and_(ge(0), le(1)))
    )
    exploration_steps: int = setting(50_000, "Steps over which it falls.", ge(1))


@frozen(kw_only=True)
class QmixSettings(ValueSettings):
    mixing_width: int = setting(32, "Of the mixer's hidden layer.", *_WIDTH)
    hyper_width: int = setting(64, "Of the networks that give its weights.", *_WIDTH)
