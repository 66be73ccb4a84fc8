"""`load_agent`: a trained policy that keeps its own memory, and takes plain arrays."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from marl_core.contracts.errors import UsageError, brief
from marl_core.contracts.parts import split_observation
from marl_core.contracts.protocols import Policy
from marl_core.contracts.records import Array, EnvSpec, Observation
from marl_core.contracts.tables import task_actions, team_table
from marl_core.plugins.registry import Registry
from marl_core.storage.policy_files import require_policy_file


class Agent:
    def __init__(self, policy: Policy, spec: EnvSpec, seed: int = 0) -> None:
        self.policy, self.spec = policy, spec
        self._rng = np.random.default_rng(seed)
        self._memory: Array | None = None

    def reset(self) -> None:
        """Forget the episode so far. It matters only to a recurrent policy."""
        self._memory = None

    def act(self, observation: Any, mask: ArrayLike | None = None) -> Array:
        """Actions for a table, or for an observation with its mask of legal actions.

        An observation is the task's own, such as an image or a dict, or a flat array of features.
        A team's has an axis of agents, and any may have a batch's axis in front. The actions have
        the same leading axes, and are written as the Gymnasium or PettingZoo task takes them. A
        table's are as its environment takes them.
        """
        if isinstance(observation, Observation):
            return self._act(observation)
        features, images = self._split(observation)
        actions = self._act(self._table(features, images, mask))
        if self.spec.action_map:
            actions = task_actions(self.spec.action_map, actions)
        return np.asarray(actions.reshape(features.shape[:-1] + actions.shape[1:]))[()]

    def _split(self, observation: Any) -> tuple[Array, dict[str, Array]]:
        spec = self.spec
        try:
            features = np.array(observation, np.float32)
            if not spec.parts or (
                not spec.images and features.shape[-1:] == spec.observation.shape
            ):
                return features, {}
        except (TypeError, ValueError) as error:
            if not spec.parts:
                raise UsageError(
                    f"An observation must be an array of numbers ({error})."
                ) from error
        try:
            return split_observation(spec.parts, observation)
        except (TypeError, ValueError, LookupError) as error:
            shapes = {name: part.shape for name, part in spec.parts.items()}
            raise UsageError(
                f"An observation has the parts {shapes}, which this doesn't fit ({brief(error)})."
            ) from error

    def _act(self, table: Observation) -> Array:
        shape = (len(table.copy), self.policy.memory_size)
        if self._memory is None or not self.policy.memory_size:
            self._memory = np.zeros(shape, np.float32)
        if self._memory.shape != shape:
            raise UsageError("The number of agents has changed. Call `reset` between episodes.")
        actions, self._memory = self.policy.act(table, self._memory, self._rng)
        return actions

    def _table(
        self, features: Array, images: dict[str, Array], mask: ArrayLike | None
    ) -> Observation:
        spec = self.spec
        if spec.team is None or spec.edge_features is not None:
            raise UsageError("This policy needs a whole table, as `make_env`'s environments give.")
        one = (*(() if spec.team == 1 else (spec.team,)), *spec.observation.shape)
        if features.shape not in (one, (*features.shape[:1], *one)):
            raise UsageError(f"An observation has shape {one}, and this has {features.shape}.")
        if spec.masked and mask is None:
            raise UsageError("This policy needs the `mask` of legal actions.")
        legal = None if mask is None else np.array(mask, bool)
        shape = (*features.shape[:-1], int(getattr(spec.action, "n", 0)))
        if legal is not None and legal.shape != shape:
            raise UsageError(f"The mask should have shape {shape}, and has {legal.shape}.")
        copies = math.prod(features.shape[:-1]) // spec.team
        features = features.reshape(copies, spec.team, one[-1])
        images = {k: x.reshape(copies, spec.team, *spec.parts[k].shape) for k, x in images.items()}
        # Shared arrays, such as the state, serve critics; a fixed team's actors don't read them.
        shared = {
            name: np.zeros((len(features), *(size or 0 for size in shape)), np.float32)
            for name, shape in spec.shared.items()
        }
        return team_table(
            features, np.ones(len(features), bool), mask=legal, shared=shared, images=images
        )


def load_agent(
    source: str | Path, *, device: str = "cpu", seed: int = 0, components: Iterable[type | str] = ()
) -> Agent:
    """From a run folder, a policy file or a shipped policy's name."""
    registry = Registry(components)
    file = require_policy_file(registry, source)
    return Agent(file.build(registry, device), file.env_spec, seed)
