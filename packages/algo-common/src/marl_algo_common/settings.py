"""The settings that many learners have, so that each is named and explained alike in all."""

from typing import Any

import attrs
from attrs import field
from attrs.validators import and_, deep_iterable, ge, gt, le, min_len

from marl_algo_common.layers.low_precision import precision_for
from marl_core import EnvSpec, chosen, setting

WIDTHS: tuple[Any, ...] = min_len(1), deep_iterable(ge(1))
"""A validator for a setting that is a list of layer widths."""
SHARES: Any = deep_iterable(and_(ge(0), le(1)))
"""A validator for a setting that is a list of numbers from 0 to 1."""

_USUAL: dict[str, tuple[Any, ...]] = {  # the help, other libraries' names, and the validators
    "hidden": (
        "Widths of the encoder's hidden layers.",
        "net_arch hidden_sizes hidden_dims policy_kwargs",
        *WIDTHS,
    ),
    "batch_size": ("Number of steps in each minibatch.", "minibatch_size", ge(1)),
    "learning_rate": ("Learning rate of the optimiser, at the start of the run.", "lr", gt(0)),
    "final_rate_share": (
        "Fraction of the learning rate that is left at the end of the run; it falls linearly.",
        "anneal_lr lr_schedule",
        gt(0),
        le(1),
    ),
    "max_gradient_norm": (
        "Gradients are clipped to this norm; 0 means no clipping.",
        "max_grad_norm grad_norm_clip",
        ge(0),
    ),
    "discount": ("Discount factor (gamma).", "gamma", ge(0), le(1)),
    "target_rate": (
        "Polyak averaging rate (tau) at which the target networks follow.",
        "tau polyak target_update_interval",
        gt(0),
        le(1),
    ),
    "warmup_steps": (
        "Number of steps of random actions before the first update.",
        "learning_starts start_steps",
        ge(0),
    ),
    "updates_per_step": (
        "Number of gradient updates for each environment step (the replay ratio).",
        "gradient_steps train_freq utd_ratio replay_ratio",
        gt(0),
    ),
    "actor_interval": (
        "Number of critic updates for each update of the actor and the target networks.",
        "policy_delay policy_frequency",
        ge(1),
    ),
    "standardise": (
        "Standardise the features by their mean and spread in the warm-up.",
        "normalize normalize_obs norm_obs",
    ),
    "double_q": (
        "Use double Q-learning, in which the online network chooses the next action.",
        "double_dqn double",
    ),
    "exploration": (
        "Chance of a random action (epsilon), at the start and in the end.",
        "epsilon eps exploration_initial_eps exploration_final_eps epsilon_start epsilon_finish",
        SHARES,
    ),
    "compiled": (
        "Use compiled kernels in place of torch, for the standard layers.",
        "jit",
    ),
    "recurrent": ("Give each agent memory, by ending its encoder in a GRU.", "use_rnn lstm"),
}
_PRECISION = (
    "Precision of the products between wide hidden layers during training; auto is bfloat16 on a "
    "CPU that has it natively, and otherwise float32."
)
_PARTS = {
    "encoder": (
        "encoder",
        "Network that encodes an observation; auto is gnn for graphs, cnn for images, or mlp.",
    ),
    "critic_encoder": (
        "encoder",
        "Encoder of the critics; unset means the same kind as `encoder`.",
    ),
    "target": ("target", "Rule that values the next state in the TD target."),
    "after_update": (
        "after-update",
        "Component that runs after each update, such as dormancy-resets.",
    ),
    "entropy": (
        "entropy",
        "Component that weights each action dimension's entropy, such as causal-weights.",
    ),
}


def usual(name: str, default: Any = None) -> Any:
    """The field for one of those settings, as in `discount: float = usual("discount", 0.99)`."""
    if name in _PARTS:
        kind, doc = _PARTS[name]
        if name == "encoder":
            return chosen(kind, default_encoder, doc, known_as="features_extractor_class policy")
        return chosen(kind, default, doc)
    if name == "precision":
        return setting("auto", _PRECISION, known_as="dtype amp", auto=precision_for)
    doc, known_as, *validators = _USUAL[name]
    return setting(default, doc, *validators, known_as=known_as)


def default_encoder(spec: EnvSpec) -> str:
    if spec.edge_features is not None:
        return "gnn"
    return "cnn" if spec.images else "mlp"


def with_default(base: type, name: str, default: Any) -> Any:
    """Redeclare a setting of the base class with another default."""
    inherited = attrs.fields_dict(base)[name]
    return field(default=default, validator=inherited.validator, metadata=inherited.metadata)
