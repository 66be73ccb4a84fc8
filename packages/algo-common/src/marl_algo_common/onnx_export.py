"""`export`: a policy of a fixed size as an ONNX file."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import attrs
import torch
from gymnasium.spaces import Discrete
from torch import Tensor, nn

import marl_core
from marl_algo_common.action_scale import ActionScale
from marl_algo_common.equations.masks import masked
from marl_core import EnvSpec, UsageError
from marl_core.toolkit import Imports, Json, creating, missing_extra, print_json, require_new


class _Acting(nn.Module):
    """Wraps a policy that has a `model`, and an `output` of [rows, features].

    That gives scores of discrete actions, or continuous ones in [−1, 1]. A recurrent policy's
    also takes the memory and any mask, and gives the next memory.
    """

    def __init__(self, policy: Any, spec: EnvSpec) -> None:
        super().__init__()
        self.model, self._output = policy.model, policy.output
        self._scale: list[Tensor] = []
        if not isinstance(spec.action, Discrete):
            scale = ActionScale(spec)
            self._scale = list(
                map(torch.tensor, (scale.centre, scale.radius, scale.low, scale.high))
            )
        parts = attrs.astuple(spec.action_map) if spec.action_map else ()
        self._map = [torch.tensor(part) for part in parts if part is not None]

    def forward(
        self,
        observation: Tensor,
        mask: Tensor | None = None,
        memory: Tensor | None = None,
        images: dict[str, Tensor] | None = None,
    ) -> tuple[Tensor, ...]:
        rows, kept, last = observation.flatten(0, -2), [], observation.dim() - 2
        more = {"images": {k: x.flatten(0, last) for k, x in images.items()}} if images else {}
        if memory is None:
            output = self._output(rows, **more)
        else:
            output, next_memory = self._output(
                rows, memory.flatten(0, -2), None if mask is None else mask.flatten(0, -2), **more
            )
            kept.append(next_memory.view(memory.shape))
        output = output.view(*observation.shape[:-1], -1)
        if not self._scale:
            return self._task_action(masked(output, mask).argmax(dim=-1)), *kept
        centre, radius, low, high = self._scale
        return self._task_action((centre + radius * output).clamp(low, high)), *kept

    def _task_action(self, action: Tensor) -> Tensor:
        """`task_actions` in torch, for [batch, ...] or a team's [batch, agents, ...]."""
        if not self._map:
            return action
        values, *line = self._map
        if not line:
            return values.flatten(0, 1)[action + torch.arange(len(values)) * values.shape[1]]
        scale, (low, high) = line
        return (values + scale * action.view(*action.shape[:-1], *values.shape[1:])).clamp(
            low, high
        )


def export(
    source: str | Path, out: str | Path, *, components: Iterable[type | str] = ()
) -> dict[str, list[int | str]]:
    """Write the file, and give the shape of each of its inputs."""
    out = Path(out)
    require_new(out, (".onnx",))
    agent = marl_core.load_agent(source, components=components)
    policy, spec = agent.policy, agent.spec
    if spec.team is None or spec.edge_features is not None:
        reason = "acts on a graph or on any number of agents, so it has no fixed size"
    else:
        reason = "" if hasattr(policy, "output") else "is of a learner that offers no export"
    if reason:
        raise UsageError(f"This policy {reason}. Act with it in Python: marl_core.load_agent.")
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise missing_extra("Export", "marl-algo-common", "onnx")

    leading = (2,) if spec.team == 1 else (2, spec.team or 1)
    inputs = {"observation": torch.zeros(*leading, *spec.observation.shape)}
    if spec.masked and isinstance(spec.action, Discrete):
        inputs["mask"] = torch.ones(*leading, int(spec.action.n), dtype=torch.bool)
    if policy.memory_size:
        inputs["memory"] = torch.zeros(*leading, policy.memory_size)
    batch = torch.export.Dim("batch")
    with _quiet():
        program = torch.onnx.export(
            _Acting(policy, spec).eval(),
            kwargs=inputs,
            input_names=list(inputs),
            output_names=["action", "next_memory"][: 1 + ("memory" in inputs)],
            dynamic_shapes={name: {0: batch} for name in inputs},
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with this machine's paths
    with creating(out) as draft:
        program.save(draft, external_data=False)
    return {name: ["batch", *example.shape[1:]] for name, example in inputs.items()}


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of its own deprecations, and of optional libraries."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def command(policy: str, /, *, out: Path, imports: Imports = (), json: Json = False) -> None:
    """Write a trained policy as an ONNX file, with its normalisation and action scaling inside.

    Args:
        policy: A run folder (its latest policy) or a policy file.
        out: A new .onnx file.
    """
    inputs = export(policy, out, components=imports)
    if json:
        print_json({"out": out, "inputs": inputs})
    else:
        shapes = (f"{name} [{', '.join(map(str, shape))}]" for name, shape in inputs.items())
        outputs = "action and next_memory" if "memory" in inputs else "action"
        print(f"Wrote {out}. It takes {', '.join(shapes)}, and gives {outputs}.")
