"""One batch of instances, from its encoding to its last step."""

from functools import cached_property
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from marl_algo_common import as_array, attention_is_compiled, inverse_cdf
from marl_algo_pomo.networks import AttentionModel
from marl_algo_pomo.problems import IS_REGRET, REPEAT, symmetric_views
from marl_core import Array, Observation

_KEPT_SHARE = 0.85  # finished instances are dropped once no more than this share is left


class Decoder:
    """With augmentation, each repeat of an instance is a group of rollouts with its own view."""

    def __init__(self, model: AttentionModel, observation: Observation, augment: bool) -> None:
        self._model, self._device = model, model.regret.device
        self.nodes = nodes = observation.shared["nodes"]
        self.regret = nodes[..., IS_REGRET].argmax(axis=1)[observation.copy]  # [rows]: that action
        self.width = int(nodes.any(axis=(0, 2)).sum())
        views = int(observation.features[-1, REPEAT]) + 1 if augment else 1
        seen = symmetric_views(nodes[:, : self.width], views)
        self.encoding = self._live = model.encode(self.tensor(seen))
        self._rows = np.arange(len(observation.copy)).reshape(len(seen), -1)  # [groups, rollouts]

    @torch.no_grad()
    def logits(self, observation: Observation) -> tuple[Tensor, Array] | None:
        """[count, actions], and the rows that they are for. None if no row has a choice."""
        mask = observation.mask
        assert mask is not None
        if not choosing(observation).any():
            return None
        live = observation.acting[self._rows].any(axis=1)
        if 0 < live.mean() <= _KEPT_SHARE:
            self._live = self._live.of(self.tensor(np.flatnonzero(live)))
            self._rows = self._rows[live]
        features, legal = (
            self.tensor(table.take(self._rows, axis=0))
            for table in (observation.features, mask[:, : self.width])
        )
        return self._model.logits(self._live, features, legal).flatten(0, 1), self._rows.ravel()

    def sample(self, observation: Observation, rng: np.random.Generator) -> Array:
        """[rows]: an action for each row, drawn from the policy."""
        actions, settings = forced_actions(observation), self._model.settings
        if attention_is_compiled(self.encoding.keys) and not settings.decoder_feed_forward:
            from marl_algo_pomo.compiled import draw_actions  # numba is slow to import

            draw_actions(
                self._arrays,
                as_array(self._model.from_vehicle.weight),
                settings.logit_clip,
                (observation.features, cast("Array", observation.mask), choosing(observation)),
                rng.random((len(actions),), np.float32),
                actions,
            )
        elif found := self.logits(observation):
            logits, rows = found
            actions[rows] = draw(logits, rng).cpu().numpy()
        return actions

    @cached_property
    def _arrays(self) -> Any:
        return tuple(map(as_array, self.encoding.parts()))

    def serves(self, observation: Observation) -> bool:
        """Whether these are the same instances, and none that was dropped has restarted."""
        acting = observation.acting
        return (
            observation.shared["nodes"] is self.nodes
            and len(acting) == len(self.regret)
            and acting[self._rows].sum() == acting.sum()
        )

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)


def choosing(observation: Observation) -> Array:
    """[rows] bool: those that act, and have more than one legal action."""
    assert observation.mask is not None
    counts = np.einsum("ra->r", observation.mask, dtype=np.int32)  # quicker than a sum
    return np.asarray(observation.acting & (counts > 1))


def forced_actions(observation: Observation) -> Array:
    """Each row's first legal action, which for a row without a choice is its only one."""
    assert observation.mask is not None
    return np.asarray(observation.mask.argmax(axis=1))


def draw(logits: Tensor, rng: np.random.Generator) -> Tensor:
    """[count], by inverting each row's cumulative distribution. Never an action of no weight."""
    uniform = torch.from_numpy(rng.random((len(logits), 1), np.float32)).to(logits.device)
    return inverse_cdf(logits.softmax(dim=1), uniform)[:, 0]
