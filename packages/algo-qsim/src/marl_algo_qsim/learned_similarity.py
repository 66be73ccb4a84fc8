"""The similarity `learned`."""

import torch
from torch import Tensor

from marl_algo_common import Adam, Saved, prepare_torch
from marl_algo_qmix import state_of, state_size
from marl_algo_qsim.candidates import Candidates
from marl_algo_qsim.config import NetworkSettings
from marl_algo_qsim.networks import JointNetwork
from marl_core import Context, Needs, Stats
from marl_core.toolkit import TorchGenerator

_DIMENSIONS = 4


class Learned(Saved):
    """exp(−d / σ), where d is the distance between two joint actions in a learned space.

    exp(−d) is fitted to exp(−|Q_k − Q_j|). A TD loss would let it move its own target.
    """

    Settings = NetworkSettings
    saved = ("_network", "_optimiser")
    needs = Needs(actions="discrete", team="fixed", images=False)
    check_settings = ({"width": 8},)

    def __init__(self, settings: NetworkSettings, context: Context) -> None:
        with TorchGenerator(context.seed + 1):
            network = JointNetwork(
                state_size(context.spec), context.spec, settings.width, _DIMENSIONS
            )
        self._network = network.to(prepare_torch(context))
        self._optimiser = Adam(self._network.parameters(), settings.learning_rate)

    @torch.enable_grad()
    def similarities(self, candidates: Candidates) -> tuple[Tensor, Stats]:
        actions, values = candidates.actions, candidates.values.mean(dim=2, keepdim=True)
        state = torch.from_numpy(state_of(candidates.batch.next_observation)).to(actions.device)
        points = self._network(state, actions, candidates.free)
        distance = torch.cdist(points, points, compute_mode="donot_use_mm_for_euclid_dist")
        loss = ((-distance).exp() - (-(values - values.mT).abs()).exp()).square().mean()
        self._optimiser.minimise(loss)
        return (-distance.detach() / candidates.bandwidth).exp(), {"loss/similarity": loss.item()}
