"""The learners' settings. The defaults are sized for a CPU."""

from typing import Literal

from attrs import frozen
from attrs.validators import ge, gt, le

from marl_algo_common import usual
from marl_core import Choice, setting

_WIDTH = ge(1), le(16_384)


@frozen(kw_only=True)
class ValueSettings:
    """Settings of the learners `iql` and `vdn`."""

    encoder: Choice = usual("encoder")
    hidden: int = setting(
        64, "Width of the agents' two hidden layers.", *_WIDTH, known_as="hidden_dim rnn_hidden_dim"
    )
    recurrent: bool = usual("recurrent", True)
    last_action: bool = setting(
        True, "An agent also sees its own last action.", known_as="obs_last_action"
    )
    dead_utilities: bool = setting(
        False, "A dead agent keeps a learned utility, as in the paper; otherwise it is zero."
    )
    double_q: bool = usual("double_q", True)
    discount: float = usual("discount", 0.95)
    trace_decay: float = setting(
        0.6,
        "Lambda of Peng's Q(lambda); 0 gives the one-step target.",
        ge(0),
        le(1),
        known_as="td_lambda",
    )
    team_reward: Literal["sum", "mean", "own"] | None = setting(
        None,
        "How the agents' rewards are combined; unset is their sum, with a notice if they differ.",
        known_as="reward_scalarisation common_reward",
    )
    scale_rewards: bool = setting(
        True, "Learn in units of the rewards' root mean square.", known_as="standardise_rewards"
    )
    batch_size: int = setting(32, "Number of episodes in each minibatch.", ge(1), le(100_000))
    updates_per_episode: float = setting(
        0.25,
        "Number of gradient updates for each episode played.",
        gt(0),
        known_as="gradient_steps train_freq",
    )
    target_interval: int = setting(
        50,
        "Number of updates between copies to the target networks.",
        ge(1),
        known_as="target_update_interval target_update_interval_or_tau tau",
    )
    optimiser: Literal["adam", "rmsprop"] = setting(
        "adam", "Optimiser to use; the paper has RMSprop.", known_as="optimizer"
    )
    learning_rate: float = usual("learning_rate", 1e-3)
    final_rate_share: float = usual("final_rate_share", 0.1)
    max_gradient_norm: float = usual("max_gradient_norm", 10.0)
    exploration: tuple[float, float] = usual("exploration", (1.0, 0.05))
    exploration_steps: int = setting(
        50_000, "Number of steps over which epsilon falls.", ge(1), known_as="epsilon_anneal_time"
    )
    compiled: bool = usual("compiled", True)
    target: Choice = usual("target", "greedy")
    after_update: Choice | None = usual("after_update")


@frozen(kw_only=True)
class QmixSettings(ValueSettings):
    """Settings of the learner `qmix`."""

    mixing_width: int = setting(
        32, "Width of the mixer's hidden layer.", *_WIDTH, known_as="mixing_embed_dim"
    )
    hyper_width: int = setting(
        64,
        "Width of the hypernetworks that give the mixer's weights.",
        *_WIDTH,
        known_as="hypernet_embed",
    )
