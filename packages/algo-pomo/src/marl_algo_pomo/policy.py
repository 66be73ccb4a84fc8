"""Acting with a trained model."""

import numpy as np
import torch

from marl_algo_common import module_state
from marl_algo_pomo.config import PomoSettings
from marl_algo_pomo.decoding import Decoder, draw, forced_actions
from marl_algo_pomo.networks import HIDDEN, AttentionModel
from marl_core import Array, Observation, State


class PomoPolicy:
    """A trained routing policy.

    Where regret is legal it is attended to, as in training, even if it may not be chosen.
    """

    memory_size = 0

    def __init__(self, model: AttentionModel, settings: PomoSettings) -> None:
        self.model, self._settings = model, settings
        self._decoder: Decoder | None = None

    @torch.no_grad()
    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        decoding, actions = self._settings.decoding, forced_actions(observation)
        if not (self._decoder and self._decoder.serves(observation)):
            self._decoder = Decoder(self.model, observation, self._settings.augment)
        if found := self._decoder.logits(observation):
            logits, rows = found
            if decoding != "training":
                logits[np.arange(len(rows)), self._decoder.regret[rows]] = HIDDEN
            picks = logits.argmax(dim=1) if decoding == "greedy" else draw(logits, rng)
            actions[rows] = picks.cpu().numpy()
        return actions, memory

    def state(self) -> State:
        return module_state(self.model)
