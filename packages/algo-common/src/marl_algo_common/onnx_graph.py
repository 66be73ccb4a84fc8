"""What `load_agent(...).act` does, as one torch module that can be exported."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from marl_algo_common.action_scale import ActionScale
from marl_algo_common.equations.masks import masked
from marl_algo_common.models.model import action_size
from marl_core import EnvSpec, Part
from marl_core.toolkit import GroupPolicies

_MASK = "action_mask"
_RESERVED = ("mask", "memory", "action", "next_memory")


class ActingModule(nn.Module):
    """Wraps a policy that has a `model`, and an `output` of [rows, features].

    That gives scores of discrete actions, or continuous ones in [−1, 1]. A recurrent policy's
    also takes the memory and any mask, and gives the next memory. Any images come as `images`.
    Every input and output has a batch's axis, and then a team's has an axis of agents.
    """

    def __init__(self, policy: Any, spec: EnvSpec) -> None:
        super().__init__()
        grouped = isinstance(policy, GroupPolicies)
        self._members = (
            [(one, list(spec.groups[name])) for name, one in policy.policies.items()]
            if grouped
            else [(policy, list(range(spec.team or 1)))]
        )
        self.models = nn.ModuleList(one.model for one, _ in self._members)
        self._spec, self._team, self._memory_size = spec, spec.team or 1, policy.memory_size
        self._parts = dict(spec.parts) or {"observation": Part(shape=spec.observation.shape)}
        self._holds_mask = spec.masked and getattr(self._parts.get(_MASK), "shape", ()) == (
            action_size(spec),
        )
        self._action_parts = spec.action_map.parts if spec.action_map else ()
        paths = ["/".join(["action", *map(str, part.path)]) for part in self._action_parts]
        self.output_names = (paths or ["action"]) + ["next_memory"] * bool(self._memory_size)

    def example_inputs(self) -> dict[str, Tensor]:
        leading = (2,) if self._team == 1 else (2, self._team)
        inputs = {}
        for name, part in self._parts.items():
            example = np.zeros(leading + part.shape, part.dtype.replace("float64", "float32"))
            inputs[f"observation/{name}" if name in _RESERVED else name] = torch.tensor(example)
        if self._spec.masked and not self._holds_mask:
            inputs["mask"] = torch.ones(*leading, action_size(self._spec), dtype=torch.bool)
        if self._memory_size:
            inputs["memory"] = torch.zeros(*leading, self._memory_size)
        return inputs

    def forward(self, given: list[Tensor]) -> tuple[Tensor, ...]:
        given = [x[:, None] if self._team == 1 else x for x in given]
        seen, rest = dict(zip(self._parts, given, strict=False)), given[len(self._parts) :]
        mask = seen[_MASK] != 0 if self._holds_mask else rest[0] if self._spec.masked else None
        memory = rest[-1] if self._memory_size else None
        images = {name: x for name, x in seen.items() if self._parts[name].image}
        flats = [_flat(self._parts[name], x) for name, x in seen.items() if name not in images]
        features = torch.cat(flats, dim=2) if flats else given[0].flatten(2)[..., :0].float()

        results = [
            self._outputs(*member, features, images, mask, memory) for member in self._members
        ]
        order = torch.tensor(np.argsort([agent for _, agents in self._members for agent in agents]))
        output, *kept = (torch.cat(parts, dim=1)[:, order] for parts in zip(*results, strict=True))
        actions = [self._task_action(self._action(output, mask))]
        if self._action_parts:
            flat = actions[0].flatten(2).split_with_sizes([p.size for p in self._action_parts], 2)
            actions = [
                x.reshape(-1, self._team, *p.shape)
                for x, p in zip(flat, self._action_parts, strict=True)
            ]
        return tuple(x[:, 0] if self._team == 1 else x for x in (*actions, *kept))

    def _outputs(
        self,
        policy: Any,
        agents: list[int],
        features: Tensor,
        images: Mapping[str, Tensor],
        mask: Tensor | None,
        memory: Tensor | None,
    ) -> list[Tensor]:
        """One group's output and any next memory, each [batch, its agents, ...]."""

        def rows(x: Tensor) -> Tensor:
            return (x if len(agents) == self._team else x[:, torch.tensor(agents)]).flatten(0, 1)

        more = {"images": {name: rows(x) for name, x in images.items()}} if images else {}
        if memory is None:
            results = [policy.output(rows(features), **more)]
        else:
            own = rows(memory)[:, : policy.memory_size]
            output, own = policy.output(
                rows(features), own, None if mask is None else rows(mask), **more
            )
            results = [output, nn.functional.pad(own, (0, self._memory_size - policy.memory_size))]
        return [x.reshape(-1, len(agents), x.shape[1]) for x in results]

    def _action(self, output: Tensor, mask: Tensor | None) -> Tensor:
        if isinstance(self._spec.action, Box):
            scale = ActionScale(self._spec)
            centre, radius, low, high = map(
                torch.tensor, (scale.centre, scale.radius, scale.low, scale.high)
            )
            return (centre + radius * output).clamp(low, high)
        parts = masked(output, mask).split_with_sizes(self._spec.choice_counts, dim=2)
        choices = [part.argmax(dim=2) for part in parts]
        return torch.stack(choices, dim=2) if self._spec.action.shape else choices[0]

    def _task_action(self, action: Tensor) -> Tensor:
        """`task_actions` in torch, for [batch, agents, ...]."""
        if not (own := self._spec.action_map):
            return action
        values = torch.tensor(own.values)
        if own.scale is None or own.bounds is None:
            return values.flatten(0, 1)[action + torch.arange(len(values)) * values.shape[1]]
        scaled = values + torch.tensor(own.scale) * action.reshape(-1, *values.shape)
        return scaled.clamp(torch.tensor(own.bounds[0]), torch.tensor(own.bounds[1]))


def _flat(part: Part, values: Tensor) -> Tensor:
    """[batch, agents, ...] gives [batch, agents, size], in which choices are one-hot."""
    values = values.reshape(-1, values.shape[1], math.prod(part.shape))
    if not part.choices:
        return values.float()
    starts = part.starts or (0,) * len(part.choices)
    owner = torch.tensor(np.arange(len(starts)).repeat(part.choices))
    choices = np.concatenate(
        [start + np.arange(n) for start, n in zip(starts, part.choices, strict=True)]
    )
    return (values[..., owner].long() == torch.tensor(choices)).float()
