"""Critics of one agent's continuous actions."""

import torch
from torch import Tensor, nn

from marl_algo_common.encoders.inputs import Inputs, InputSpec
from marl_algo_common.models.network import Network
from marl_algo_common.targets import Successors
from marl_core import Choice, Transition


class Critics(nn.ModuleList):
    """One or more action-value functions, each with an encoder of its own."""

    def __init__(self, encoder: Choice, spec: InputSpec, dimensions: int, count: int) -> None:
        super().__init__(Network(encoder, spec.widened(dimensions), 1) for _ in range(count))

    def forward(self, inputs: Inputs, actions: Tensor) -> Tensor:
        """Each critic's value, [rows, critics], of actions [rows, dimensions] in [−1, 1]."""
        both = inputs.appended(actions)
        return torch.cat([critic(both) for critic in self], dim=1)

    def successors(
        self, batch: Transition, inputs: Inputs, actions: Tensor, progress: float
    ) -> Successors:
        """For a `target`, with the least critic's values. `actions` are the policy's next."""

        def values(candidates: Tensor) -> Tensor:
            steps, count = candidates.shape[:2]
            q: Tensor = self(inputs.repeated(count), candidates.reshape(steps * count, -1))
            return q.amin(dim=1).view(steps, count, 1)

        greedy = actions[:, None]
        free = torch.ones_like(greedy, dtype=torch.bool)
        return Successors(
            batch=batch,
            greedy=greedy,
            free=free,
            chooser=values,
            evaluator=values,
            progress=progress,
        )
