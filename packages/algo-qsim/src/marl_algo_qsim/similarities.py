"""Similarities that need no learning."""

from torch import Tensor

from marl_algo_common import Saved
from marl_algo_qsim import losses
from marl_algo_qsim.candidates import Candidates
from marl_core import Context, Needs, NoSettings, Stats


class Gaussian(Saved):
    """exp(−‖u_k − u_j‖² / σ), of one-hot or continuous actions."""

    def __init__(self, settings: NoSettings, context: Context) -> None:
        """It has nothing to set."""

    def similarities(self, candidates: Candidates) -> tuple[Tensor, Stats]:
        return candidates.gaussian(candidates.products()), {}


class Cosine(Gaussian):
    """The cosine of one-hot or continuous actions."""

    def similarities(self, candidates: Candidates) -> tuple[Tensor, Stats]:
        return losses.cosine(candidates.products()), {}


class IdCosine(Gaussian):
    """The example code's cosine of the actions' numbers, which depends on their numbering."""

    needs = Needs(actions="discrete")

    def similarities(self, candidates: Candidates) -> tuple[Tensor, Stats]:
        ids = candidates.actions.float() * candidates.free[:, None]
        directions = ids / (ids.norm(dim=2, keepdim=True) + 1e-8)
        return (directions @ directions.mT).clamp(max=1), {}


class ByPolicy(Gaussian):
    """exp(−Σ_i (π_i(u_ki) − π_i(u_ji))² / σ): actions that are as likely are alike."""

    needs = Needs(actions="discrete")

    def similarities(self, candidates: Candidates) -> tuple[Tensor, Stats]:
        assert candidates.probabilities is not None
        chances = candidates.probabilities.gather(2, candidates.actions.mT).mT
        return candidates.gaussian(candidates.products_of(chances)), {}
