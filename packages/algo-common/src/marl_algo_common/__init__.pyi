from .action_scale import ActionScale
from .after_update import AfterUpdate, TrainedNetwork, Update
from .buffers.batches import CHUNK_ROWS, chunks, restore_transition
from .buffers.episodes import EpisodeReplay
from .buffers.late_rewards import Creditable, LateRewards
from .buffers.prioritised import PrioritisedReplay
from .buffers.replay import Replay
from .buffers.ring import Ring
from .buffers.rollout import RolloutBuffer
from .checks.learner_parts import checks_for, finite
from .device import prepare_torch
from .encoders.cnn import Cnn
from .encoders.gnn import Gnn
from .encoders.gru import Gru
from .encoders.inputs import Inputs, InputSpec
from .encoders.mlp import Mlp
from .entropy import EntropyWeights
from .equations.advantages import RolloutSettings
from .equations.distributions import categorical, gaussian, inverse_cdf, squashed_sample
from .equations.masks import masked
from .equations.returns import (
    lambda_returns,
    late_rewards,
    mean_by,
    squared_loss,
    sum_by,
    td_target,
)
from .fixed_state_bias import fixed_state_values
from .layers.arithmetic import Arithmetic, as_array
from .layers.attention import attend, attention_is_compiled
from .layers.dense import Activation, mlp
from .layers.fast_matmul import dense, round_rows
from .layers.linear import Linear
from .layers.low_precision import Precision
from .layers.normaliser import Normaliser
from .learners.off_policy import OffPolicyLearner
from .learners.tensor_means import Measured, TensorMeans
from .learners.torch_learner import TorchLearner
from .learners.update_schedule import UpdateSchedule
from .memory_estimates import require_update, require_weights
from .models.critics import Critics
from .models.model import Model, action_size, normalisers
from .models.network import Network, packed_order
from .models.target_network import TargetNetwork
from .onnx_export import export
from .optimisers import Adam, Optimiser, RmsProp
from .policies import ContinuousPolicy, GreedyPolicy, QPolicy
from .ranks import start_alike
from .saving import Saved, module_state, restore_module
from .schedules import linear_schedule
from .settings import SHARES, WIDTHS, usual, with_default
from .targets import Successors, Target, Valuer

__all__ = [
    "CHUNK_ROWS",
    "SHARES",
    "WIDTHS",
    "ActionScale",
    "Activation",
    "Adam",
    "AfterUpdate",
    "Arithmetic",
    "Cnn",
    "ContinuousPolicy",
    "Creditable",
    "Critics",
    "EntropyWeights",
    "EpisodeReplay",
    "Gnn",
    "GreedyPolicy",
    "Gru",
    "InputSpec",
    "Inputs",
    "LateRewards",
    "Linear",
    "Measured",
    "Mlp",
    "Model",
    "Network",
    "Normaliser",
    "OffPolicyLearner",
    "Optimiser",
    "Precision",
    "PrioritisedReplay",
    "QPolicy",
    "Replay",
    "Ring",
    "RmsProp",
    "RolloutBuffer",
    "RolloutSettings",
    "Saved",
    "Successors",
    "Target",
    "TargetNetwork",
    "TensorMeans",
    "TorchLearner",
    "TrainedNetwork",
    "Update",
    "UpdateSchedule",
    "Valuer",
    "action_size",
    "as_array",
    "attend",
    "attention_is_compiled",
    "categorical",
    "checks_for",
    "chunks",
    "dense",
    "export",
    "finite",
    "fixed_state_values",
    "gaussian",
    "inverse_cdf",
    "lambda_returns",
    "late_rewards",
    "linear_schedule",
    "masked",
    "mean_by",
    "mlp",
    "module_state",
    "normalisers",
    "packed_order",
    "prepare_torch",
    "require_update",
    "require_weights",
    "restore_module",
    "restore_transition",
    "round_rows",
    "squared_loss",
    "squashed_sample",
    "start_alike",
    "sum_by",
    "td_target",
    "usual",
    "with_default",
]
