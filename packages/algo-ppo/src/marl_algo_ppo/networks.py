"""An actor and a critic that every agent shares."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from marl_algo_common import (
    Cnn,
    Gnn,
    Inputs,
    InputSpec,
    Model,
    Network,
    Normaliser,
    mlp,
    normalisers,
    packed_order,
)
from marl_algo_ppo.config import PpoSettings
from marl_core import Array, EnvSpec


class PpoModel(Model):
    """PPO's actor and critic.

    Each agent of a fixed team also sees which one it is, unless `anonymous`.

    A `central` critic also sees the environment's state or, without one, every teammate's features.
    `head` has the widths of any tanh layers after the encoders.
    """

    real_dimensions: Tensor  # [agents, outputs] bool: what is no padding

    def __init__(
        self,
        settings: PpoSettings,
        spec: EnvSpec,
        *,
        central: bool = False,
        head: Sequence[int] = (),
        anonymous: bool = False,
        value_gain: float = 1.0,
    ) -> None:
        encoder, recurrent = settings.encoder, settings.recurrent
        scales = normalisers(spec, settings.critic_encoder or encoder) | normalisers(spec, encoder)
        joint = (spec.team or 1) * spec.observation.shape[0] * central
        if central and "state" in spec.shared:
            joint = math.prod(filter(None, spec.shared["state"]))
            scales["state"] = Normaliser(joint)
        super().__init__(spec, scales)
        self.central, self.identifies = central, self.team > 1 and not anonymous
        self.returns = Normaliser(1)
        self.log_std = nn.Parameter(torch.full((self.outputs,), math.log(settings.initial_std)))
        real = torch.tensor(spec.action_sizes or (self.outputs,) * self.team)
        self.register_buffer("real_dimensions", torch.arange(self.outputs) < real[:, None], False)

        own = InputSpec.of(spec, settings.hidden, "tanh").widened(self.team * self.identifies)
        self.actor = Network(encoder, own, self.outputs, gain=0.01, head=head, recurrent=recurrent)
        self.memory_size = self.actor.memory_size
        self.shared = settings.shared
        if self.shared is None:
            self.shared = encoder.cls in (Cnn, Gnn) and not settings.critic_encoder
        self.critic: Any  # only a head, if the encoder is shared
        if self.shared:
            layers = settings.hidden if central else head
            self.critic = mlp((self.actor.width + joint, *layers, 1), "tanh", value_gain)
        else:
            self.critic = Network(
                settings.critic_encoder or encoder,
                own.widened(joint),
                1,
                gain=value_gain,
                head=head,
                recurrent=recurrent,
            )
        # Training also keeps the critic's memory, after the actor's.
        self.training_memory_size: int = self.memory_size + getattr(self.critic, "memory_size", 0)

    def _own(self, inputs: Inputs) -> Inputs:
        return inputs.appended(self.identities(inputs)) if self.identifies else inputs

    def step(self, inputs: Inputs, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Logits, or means in [−1, 1]: [rows, outputs]. Then the actor's next memory."""
        embedding, memory = self.actor.embed(self._own(inputs), memory)
        return self.actor.head(embedding), memory

    def drawn(self, output: Tensor, mask: Tensor | None, rng: np.random.Generator) -> Tensor:
        """Actions from the actor's output. A continuous one is not yet clipped to [−1, 1]."""
        if not self.discrete:
            noise = self.tensor(rng.standard_normal(output.shape, np.float32))
            return output + self.log_std.exp() * noise
        log_probabilities = self.legal_scores(output, mask).log_softmax(dim=-1)
        noise = self.tensor(rng.gumbel(size=log_probabilities.shape).astype(np.float32))
        return (log_probabilities + noise).argmax(dim=-1)

    def draw(
        self, inputs: Inputs, memory: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        output, memory = self.step(inputs, memory)
        return self.drawn(output, inputs.mask, rng), memory

    def evaluate(
        self, inputs: Inputs, memory: Tensor, lengths: Array | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The actor's output, values [rows] in the critic's units, and both networks' next memory.

        Given `lengths`, the steps are sequences laid end to end, and only each one's first memory
        is read.
        """
        own, joint, sizes = self._own(inputs), [], None
        if self.central:
            copies, size = len(inputs.vector) // self.team, inputs.vector.shape[1]
            team = (
                inputs.vector.reshape(copies, self.team * size)
                if inputs.state is None
                else inputs.state
            )
            joint = [team.repeat_interleave(self.team, dim=0)]
        if lengths is not None:
            rows, sizes = packed_order(lengths, self.team)
            order = self.tensor(rows)
            own, joint, memory = (
                own.take(order),
                [x[order] for x in joint],
                memory[order[: sizes[0]]],
            )
        split = self.training_memory_size and not self.shared
        actors, critics = (
            memory.tensor_split([self.memory_size], dim=1) if split else (memory, memory)
        )
        embedding, memory = self.actor.embed(own, actors, sizes)
        output = self.actor.head(embedding)
        if self.shared:
            value = self.critic(torch.cat([embedding, *joint], dim=1) if joint else embedding)
        else:
            embedding, critics = self.critic.embed(
                own.appended(*joint) if joint else own, critics, sizes
            )
            value = self.critic.head(embedding)
            memory = torch.cat([memory, critics], dim=1) if split else memory
        if lengths is not None:
            back = self.tensor(rows.argsort())
            output, value = output[back], value[back]
        return output, value[:, 0], memory
