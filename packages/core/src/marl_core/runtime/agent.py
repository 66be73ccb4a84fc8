"""`load_agent`: a trained policy that keeps its own memory, and takes plain arrays."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import ArrayLike

from marl_core.contracts.errors import UsageError, brief
from marl_core.contracts.observations import nested_action, split_observation
from marl_core.contracts.optional import sampling
from marl_core.contracts.protocols import Policy
from marl_core.contracts.records import Array, EnvSpec, Observation
from marl_core.contracts.tables import task_actions, team_table
from marl_core.plugins.registry import Registry
from marl_core.storage.policy_files import require_policy_file

_MASK = "action_mask"  # where Gymnasium's and PettingZoo's observations hold one


class Agent:
    """A trained policy that takes the task's own observations and gives its own actions."""

    def __init__(self, policy: Policy, spec: EnvSpec, seed: int = 0) -> None:
        self.policy, self.spec = policy, spec
        self._rng = np.random.default_rng(seed)
        self._memory: Array | None = None

    def reset(self) -> None:
        """Forget the episode so far. It matters only to a recurrent policy."""
        self._memory = None

    def act(self, observation: Any, mask: Any = None) -> Any:
        """Actions for a table, or for an observation with its mask of legal actions.

        An observation is the task's own, such as an image or a dict, or a flat array of features.
        A team's has an axis of agents, and any may have a batch's axis in front. The actions have
        the same leading axes, and are written as the task takes them. A PettingZoo task's dict of
        observations by agent gives a dict of actions. A table's are as its environment takes them.
        """
        if isinstance(observation, Observation):
            return self._act(observation)
        names = self.spec.agent_names
        if (
            names
            and self.spec.task_forms
            and isinstance(observation, Mapping)
            and observation.keys() <= set(names)
        ):
            return self._act_by_name(observation, mask or {})
        if mask is None and isinstance(observation, Mapping):
            mask = observation.get(_MASK)
        features, images = self._split(observation)
        if mask is not None:
            mask = self._flat_mask(mask, features.shape[:-1])
        actions = self._task_actions(self._table(features, images, mask))
        return self._nested(actions.reshape(features.shape[:-1] + actions.shape[1:]))

    def _task_actions(self, table: Observation) -> Array:
        actions = self._act(table)
        return task_actions(self.spec.action_map, actions) if self.spec.action_map else actions

    def _nested(self, actions: Array) -> Any:
        parts = self.spec.action_map and self.spec.action_map.parts
        return nested_action(parts, actions) if parts else np.asarray(actions)[()]

    def _act_by_name(
        self, observations: Mapping[str, Any], masks: Mapping[str, Any]
    ) -> dict[str, Any]:
        spec, names = self.spec, self.spec.agent_names
        rows = {name: names.index(name) for name in observations}
        features = np.zeros((len(names), *spec.observation.shape), np.float32)
        images = {
            k: np.zeros((len(names), *part.shape), part.dtype) for k, part in spec.images.items()
        }
        count = sum(spec.choice_counts)
        sizes = spec.action_sizes or (None,) * len(names)
        legal = np.array([np.arange(count) < (size or count) for size in sizes])
        for name, row in rows.items():
            seen, mask = observations[name], masks.get(name)
            if isinstance(seen, Mapping) and _MASK in seen:
                rest = [value for key, value in seen.items() if key != _MASK]
                is_bare = len(rest) == 1 and not any(part.path for part in spec.parts.values())
                seen, mask = rest[0] if is_bare else seen, seen[_MASK]
            own, pictures = self._split(seen, row)
            if own.size != (spec.observation_sizes or features.shape[1:] * len(names))[row]:
                raise UsageError(f"The observation of '{name}' doesn't have that agent's size.")
            features[row, : own.size] = own.ravel()
            for key, picture in pictures.items():
                images[key][row] = picture
            if mask is not None:
                flags = self._flat_mask(mask, (), row)
                legal[row, : len(flags)] = flags
        table = self._table(features, images, legal if spec.masked else None)
        actions = self._task_actions(
            evolve(table, active=np.isin(np.arange(len(names)), list(rows.values())))
        )
        return {name: self._own_action(actions[row], row) for name, row in rows.items()}

    def _own_action(self, padded: Array, agent: int) -> Any:
        parts = [evolve(part, choices=()) for part in self.spec.task_forms[agent].action]
        flat = np.ravel(padded)[: sum(part.size for part in parts)]
        if parts[0].path:
            return nested_action(parts, flat)
        return flat.reshape(parts[0].shape).astype(parts[0].dtype)[()]

    def _flat_mask(self, mask: Any, leading: tuple[int, ...], agent: int = 0) -> Array:
        """[*leading, choices], from a mask as a task gives it: nested by part, or end to end."""
        parts = self.spec.task_forms[agent].action if self.spec.task_forms else ()
        counts = [count for part in parts for count in part.choices]

        def pieces(node: Any) -> list[Array]:
            if isinstance(node, Mapping):
                order = [key for part in parts for key in part.path if key in node] or node
                return [x for key in dict.fromkeys(order) for x in pieces(node[key])]
            if (
                isinstance(node, tuple | list)
                and not all(map(np.isscalar, node))
                and (isinstance(node, tuple) or not leading)
            ):
                return [x for inner in node for x in pieces(inner)]
            return [np.array(node, bool)]

        given = pieces(mask)
        flags = np.concatenate(given, axis=-1)
        by_part = flags.shape[-1] == sum(counts) and (
            len(given) > 1 or sum(counts) != math.prod(counts)
        )
        if self.spec.action.shape or len(counts) < 2 or not by_part:
            return flags
        choices = np.indices(counts).reshape(len(counts), -1).T + np.cumsum(counts) - counts
        return np.asarray(flags[..., choices].all(axis=-1))  # the policy plays combinations

    def _split(self, observation: Any, agent: int = 0) -> tuple[Array, dict[str, Array]]:
        """Features and images. A policy without images also takes its features as they are."""
        spec, problem = self.spec, ""
        flattened = spec.task_forms[agent].observation if spec.task_forms else ()
        is_flat = (
            getattr(observation, "dtype", None) == np.float32
            and np.shape(observation)[-1:] == spec.observation.shape
        )
        if flattened and not is_flat:
            with suppress(TypeError, ValueError, LookupError):  # then it must be flat already
                return split_observation(
                    {str(i): part for i, part in enumerate(flattened)}, observation
                )
        choices = any(part.choices for part in spec.parts.values())
        is_one_hot = (
            choices
            and getattr(getattr(observation, "dtype", None), "kind", "") == "f"
            and not spec.images
        )
        if spec.parts and not (is_one_hot and np.shape(observation)[-1:] == spec.observation.shape):
            try:
                return split_observation(spec.parts, observation)
            except (TypeError, ValueError, LookupError) as error:
                shapes = {name: part.shape for name, part in spec.parts.items()}
                problem = f"An observation has the parts {shapes}, unlike this ({brief(error)})."
        try:
            features = np.array(observation, np.float32)
        except (TypeError, ValueError) as error:
            raise UsageError(
                problem or f"An observation must be an array of numbers ({error})."
            ) from error
        if problem and (spec.images or features.shape[-1:] != spec.observation.shape):
            raise UsageError(problem)
        return features, {}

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
        shape = (*features.shape[:-1], sum(spec.choice_counts))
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
    source: str | Path,
    *,
    device: str = "cpu",
    seed: int = 0,
    sample: bool = False,
    components: Iterable[Any] = (),
) -> Agent:
    """Load a trained policy from a run folder, a policy file or a shipped policy's name.

    With `sample`, it draws its actions as in training.
    """
    registry = Registry(components)
    file = require_policy_file(registry, source)
    policy = file.build(registry, device)
    return Agent(sampling(policy) if sample else policy, file.env_spec, seed)
