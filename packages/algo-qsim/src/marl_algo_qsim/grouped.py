"""Targets that smooth one group of agents at a time, while the others stay greedy."""

from typing import ClassVar

import numpy as np
import torch
from attrs import evolve
from torch import Tensor

from marl_algo_common import Successors
from marl_algo_qsim.config import HierarchicalSettings
from marl_algo_qsim.sampled import Sampled
from marl_core import Context, Stats
from marl_core.toolkit import Means


class _Grouped(Sampled):
    def by_group(self, successors: Successors, groups: int) -> tuple[Tensor, Tensor, Stats]:
        """Each group's V_g, [groups, steps, outputs]; the plain maximum; and their mean numbers."""
        drawn, greedy, values, means = self.candidates(successors), successors.greedy, [], Means()
        agents = np.arange(greedy.shape[1])
        for group in np.array_split(agents, min(groups, len(agents))):
            moves = torch.from_numpy(np.isin(agents, group)).to(greedy.device)
            moves = moves.view(-1, *[1] * (greedy.dim() - 2))
            own = evolve(successors, free=successors.free & moves)
            value, plain, stats = self.smoothed(own, torch.where(moves, drawn, greedy[:, None]))
            values.append(value)
            means.add(stats)
        return torch.stack(values), plain, means.take()


class Hierarchical(_Grouped):
    """The target `qsim-hierarchical`, which smooths within each group of agents.

    V is the mean of the groups' V_g. With one group, it is `qsim-sampled`.
    """

    Settings: ClassVar[type] = HierarchicalSettings
    check_settings = ({"candidates": 4},)

    def __init__(self, settings: HierarchicalSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._groups = settings.groups

    def value(self, successors: Successors) -> tuple[Tensor, Stats]:
        values, _, stats = self.by_group(successors, self._groups)
        return values.mean(dim=0), stats


class Decentralised(_Grouped):
    """The target `qsim-decentralised`.

    Each agent smooths over its own actions alone: V = Q* + Σ_i (V_i − Q*).

    Under IQL each agent's value is its own smoothed utility, and under VDN the team's is their sum.
    """

    check_settings = ({"candidates": 4},)

    def value(self, successors: Successors) -> tuple[Tensor, Stats]:
        values, plain, stats = self.by_group(successors, successors.greedy.shape[1])
        lowering = (plain - values).sum(dim=0)
        return plain - lowering, {**stats, "qsim/lowering": lowering.mean().item()}
