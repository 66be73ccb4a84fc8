"""The settings of `asmr` and `asmr-dqn`."""

from typing import Any

import attrs
from attrs import evolve, frozen
from attrs.validators import deep_iterable, ge, gt, le, lt

from marl_algo_common import WIDTHS, Gnn, usual, with_default
from marl_algo_ppo import MappoSettings, PpoSettings
from marl_core import Choice, setting

LOOP_DEFAULTS: dict[str, Any] = {
    "steps": 6_000,
    "copies": 4,
    "log_every": 240,
    "eval": {"every": 1_200, "copies": 4},
}
"""A step of a mesh is thousands of agents' steps, so runs are short."""


@frozen(kw_only=True)
class AsmrSettings(MappoSettings):
    """Settings of the learner `asmr`."""

    hidden: tuple[int, ...] = setting(
        (32,), "Widths of the heads' tanh layers.", *WIDTHS, known_as="net_arch"
    )
    width: int = setting(32, "Width of the nodes' and edges' embeddings.", ge(1), le(4096))
    rounds: int = setting(2, "Number of message-passing rounds.", ge(0), le(64))
    edge_dropout: float = setting(
        0.0, "Fraction of the edges that an update leaves out.", ge(0), lt(1)
    )
    shared: bool = setting(True, "The actor and the critic share one encoder.")
    rollout_steps: int = with_default(PpoSettings, "rollout_steps", 48)
    epochs: int = with_default(PpoSettings, "epochs", 3)
    batch_size: int = usual("batch_size", 8)
    normalise_values: bool = with_default(PpoSettings, "normalise_values", False)
    value_resolution: float = setting(
        0.0, "Values above this are learned by their relative error; 0 means never.", ge(0)
    )
    action_bias: float = setting(
        -1.5, "Initial logit of every action but the first, which keeps early meshes small."
    )


@frozen(kw_only=True)
class AsmrDqnSettings:
    """Settings of the learner `asmr-dqn`."""

    encoder: Choice = usual("encoder")
    hidden: tuple[int, ...] = with_default(AsmrSettings, "hidden", (32,))
    width: int = with_default(AsmrSettings, "width", 32)
    rounds: int = with_default(AsmrSettings, "rounds", 2)
    edge_dropout: float = with_default(AsmrSettings, "edge_dropout", 0.0)
    double_q: bool = usual("double_q", True)
    batch_size: int = usual("batch_size", 8)
    learning_rate: float = usual("learning_rate", 1e-3)
    final_rate_share: float = usual("final_rate_share", 0.1)
    max_gradient_norm: float = usual("max_gradient_norm", 1.0)
    discount: float = usual("discount", 1.0)
    target_rate: float = usual("target_rate", 0.02)
    warmup_steps: int = setting(
        200,
        "Number of steps before the first update, which also fix the features' scales.",
        ge(1),
        known_as="learning_starts",
    )
    updates_per_step: float = usual("updates_per_step", 0.5)
    action_bias: float = setting(
        -2.0,
        "Added in exploration to every logit but the first, which keeps meshes small.",
    )
    value_resolution: float = setting(
        0.01, "Q-values above this are learned by their relative error; 0 means never.", ge(0)
    )
    normalise: bool = setting(True, "Standardise the features by their moments in the warm-up.")
    weigh_graphs_alike: bool = setting(
        True, "Each mesh of a batch counts alike in the loss; otherwise each element does."
    )
    temperature: tuple[float, float] = setting(
        (0.1, 0.01),
        "Temperature of Boltzmann exploration, at the start and from half-way.",
        deep_iterable(gt(0)),
    )
    global_weight: float = setting(
        0.0, "Weight of a graph's mean TD error beside an element's own.", ge(0), le(1)
    )
    mean_of_children: bool = setting(
        False,
        "Average the children's values and scale by the mesh's growth, as ASMR++'s code does.",
    )
    target: Choice = usual("target", "greedy")
    after_update: Choice | None = usual("after_update")


def graph_encoder(settings: AsmrSettings | AsmrDqnSettings) -> Choice:
    """The encoder, in which `gnn` takes from the learner whatever it leaves unset."""
    choice = settings.encoder
    if choice.cls is not Gnn:
        return choice
    unset = [name for name, value in attrs.asdict(choice.settings).items() if value is None]
    return evolve(
        choice, settings=evolve(choice.settings, **{n: getattr(settings, n) for n in unset})
    )
