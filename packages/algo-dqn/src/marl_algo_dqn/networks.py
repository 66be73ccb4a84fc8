"""The Q-network, which all agents share."""

from collections.abc import Sequence

from attrs import evolve
from torch import Tensor

from marl_algo_common import Inputs, InputSpec, Model, Network, masked, normalisers, sum_by
from marl_core import Choice, EnvSpec, Observation


class QModel(Model):
    """DQN's network, which gives Q-values [rows, actions].

    Each agent of a fixed team also sees which one it is, unless `anonymous`.

    `head` has the widths of any tanh layers after the encoder.
    """

    def __init__(
        self,
        encoder: Choice,
        spec: EnvSpec,
        hidden: Sequence[int],
        *,
        dueling: bool,
        head: Sequence[int] = (),
        clip: float | None = None,
        anonymous: bool = False,
    ) -> None:
        super().__init__(spec, normalisers(spec, encoder, clip))
        self.dueling, self.identifies = dueling, self.team > 1 and not anonymous
        inputs = InputSpec.of(spec, hidden).widened(self.team * self.identifies)
        # LayerNorm keeps values from running away as the network bootstraps from itself.
        inputs = evolve(inputs, layer_norm=True)
        self.q = Network(encoder, inputs, self.outputs + dueling, gain=0.01, head=head)

    def forward(self, inputs: Inputs) -> Tensor:
        """Q-values, [rows, actions]."""
        output: Tensor = self.q(
            inputs.appended(self.identities(inputs)) if self.identifies else inputs
        )
        return dueling_values(output) if self.dueling else output

    def predict(self, table: Observation, memory: Tensor) -> Tensor:
        """[copies]: the sum of the living agents' greatest legal Q-values."""
        inputs = self.inputs(table)
        best = masked(self(inputs), inputs.mask).amax(dim=1) * self.tensor(table.active)
        return sum_by(best, self.tensor(table.copy), len(table.running))


def dueling_values(output: Tensor) -> Tensor:
    """Q = V + A − mean A, from [rows, 1 + actions]."""
    advantage = output[:, 1:]
    return output[:, :1] + advantage - advantage.mean(dim=1, keepdim=True)
