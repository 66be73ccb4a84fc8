"""The actor and the twin critics. Both see actions in [−1, 1]."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from marl_algo_common import Critics, Inputs, InputSpec, Model, Network
from marl_algo_sac.config import SacSettings
from marl_core import EnvSpec

LOG_STD_RANGE = (-20.0, 2.0)


class SacModel(Model):
    """SAC's actor, critics and temperature.

    Acting needs only the actor; fine-tuning needs the rest.
    """

    def __init__(self, settings: SacSettings, spec: EnvSpec) -> None:
        super().__init__(spec)
        inputs = InputSpec.of(spec, settings.hidden, settings.first_activation, "relu")
        self.actor = Network(settings.encoder, inputs, 2 * self.outputs)
        self.critics = Critics(settings.critic_encoder or settings.encoder, inputs, self.outputs, 2)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(settings.temperature)))

    def distribution(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """μ and log σ before the tanh, each [rows, dimensions]."""
        mean, log_std = self.actor(inputs).chunk(2, dim=1)
        return mean, log_std.clamp(*LOG_STD_RANGE)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.distribution(inputs)[0].tanh()

    def draw(self, inputs: Inputs, memory: Any, rng: np.random.Generator) -> tuple[Tensor, Any]:
        mean, log_std = self.distribution(inputs)
        noise = self.tensor(rng.standard_normal(mean.shape, np.float32))
        return torch.addcmul(mean, log_std.exp(), noise).tanh(), memory
