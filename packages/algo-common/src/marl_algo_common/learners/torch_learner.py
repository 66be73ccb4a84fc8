"""What every learner on torch has: a model, optimisers, saving, and policies."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Generic, TypeVar, cast

import attrs
import numpy as np
from attrs import evolve
from torch import nn

from marl_algo_common.device import prepare_torch
from marl_algo_common.encoders.mlp import Mlp
from marl_algo_common.layers.dense import Stack
from marl_algo_common.layers.linear import Linear
from marl_algo_common.models.model import Model
from marl_algo_common.models.network import Network
from marl_algo_common.policies import ContinuousPolicy, GreedyPolicy
from marl_algo_common.ranks import start_alike
from marl_algo_common.saving import Saved, restore_module
from marl_algo_common.schedules import linear_schedule
from marl_core import Buffer, Choice, Context, EnvSpec, Policy, State, UsageError
from marl_core.toolkit import TorchGenerator

M = TypeVar("M", bound=Model)
S = TypeVar("S")
_MODELESS = Linear, Stack, Mlp, Network, nn.ReLU, nn.Tanh  # alike in training and evaluation


class TorchLearner(Saved, Generic[S, M]):
    """The base class of learners that train a torch model.

    A subclass supplies `build_model`, `act`, `observe` and `update`, and fills `optimisers`.

    It names in `saved` any further attributes that change as it learns.
    """

    saved: ClassVar[tuple[str, ...]] = ("model", "optimisers", "rng")

    def __init__(self, settings: S, context: Context, buffer: Buffer) -> None:
        self.settings: S = _for_spec(settings, context.spec)
        self.context, self.buffer = context, buffer
        self.model = self._new_model(self.settings, context)
        start_alike(self.model, context.ranks)
        self.tensor = self.model.tensor
        self.optimisers: dict[str, Any] = {}
        self.rng = np.random.default_rng(context.seed)
        self._modal = [one for one in self.model.modules() if type(one) not in _MODELESS]
        self._own_modes = [one for one in self._modal if type(one).train is not nn.Module.train]

    @classmethod
    def build_model(cls, settings: S, spec: EnvSpec) -> M:
        """A new model on the CPU. torch's generator has been seeded."""
        raise NotImplementedError

    @classmethod
    def build_policy(cls, settings: S, spec: EnvSpec, model: M) -> Policy:
        return GreedyPolicy(model) if model.discrete else ContinuousPolicy(model, spec)

    @classmethod
    def _new_model(cls, settings: S, context: Context) -> M:
        device = prepare_torch(context)
        with TorchGenerator(context.seed):
            return cls.build_model(settings, context.spec).to(device).eval()

    def build_part(self, choice: Choice | None) -> Any:
        """The component that an optional setting names, such as `after_update`, or None."""
        return None if choice is None else choice.build(self.context)

    @contextmanager
    def training(self) -> Iterator[None]:
        """The model is in training mode within this, and otherwise in evaluation mode."""
        self._set_mode(True)
        try:
            yield
        finally:
            self._set_mode(False)

    def _set_mode(self, training: bool) -> None:
        """As `model.train`, which would take a tenth of a small network's update."""
        for module in self._modal:
            vars(module)["training"] = training
        for module in self._own_modes:
            module.train(training)

    def set_rates(self, final_share: float, progress: float) -> None:
        """Let every learning rate fall linearly, to that share of itself at progress 1."""
        for optimiser in self.optimisers.values():
            optimiser.rate_share = linear_schedule(1, final_share, progress)

    def policy(self) -> Policy:
        return self.build_policy(self.settings, self.context.spec, copy.deepcopy(self.model))

    def adopt(self, policy: Policy) -> None:
        """Take all the networks of a policy that a learner of the same family trained."""
        if type(getattr(policy, "model", None)) is not type(self.model):
            raise UsageError("This learner can start only from a policy of its own kind.")
        restore_module(self.model, policy.state())
        for theirs, ours in zip(
            cast("Any", policy).model.modules(), self.model.modules(), strict=False
        ):
            if (trained := type(theirs).__name__) != type(ours).__name__:
                raise UsageError(
                    f"The policy has a {trained} where this learner has a {type(ours).__name__}. "
                    "Use the encoder and the activations that it was trained with."
                )

    @classmethod
    def load_policy(cls, settings: S, context: Context, state: State) -> Policy:
        settings = _for_spec(settings, context.spec)
        model = cls._new_model(settings, context)
        restore_module(model, state)
        return cls.build_policy(settings, context.spec, model)


def _for_spec(settings: Any, spec: EnvSpec) -> Any:
    """Core has made these choices in a run, but not where a learner is built directly."""
    values = attrs.asdict(settings, recurse=False).items()
    return evolve(settings, **{k: v.for_spec(spec) for k, v in values if isinstance(v, Choice)})
