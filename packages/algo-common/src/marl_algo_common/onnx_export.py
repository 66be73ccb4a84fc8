"""`export`: a policy of a fixed size as an ONNX file."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

import marl_core
from marl_algo_common.onnx_graph import ActingModule
from marl_core import UsageError
from marl_core.toolkit import (
    GroupPolicies,
    Imports,
    Json,
    creating,
    missing_extra,
    print_json,
    require_new,
)


def export(
    source: str | Path, out: str | Path, *, components: Iterable[Any] = ()
) -> dict[str, list[int | str]]:
    """Write a trained policy as an ONNX file, and return the shape of each of its inputs."""
    return _export(source, Path(out), components)[0]


def _export(
    source: str | Path, out: Path, components: Iterable[Any]
) -> tuple[dict[str, list[int | str]], list[str]]:
    require_new(out, (".onnx",))
    agent = marl_core.load_agent(source, components=components)
    policy, spec = agent.policy, agent.spec
    members = policy.policies.values() if isinstance(policy, GroupPolicies) else [policy]
    if spec.team is None or spec.edge_features is not None:
        reason = "acts on a graph or on any number of agents, so it has no fixed size"
    else:
        reason = (
            ""
            if all(hasattr(one, "output") for one in members)
            else "is of a learner that offers no export"
        )
    if reason:
        raise UsageError(f"This policy {reason}. Act with it in Python: marl_core.load_agent.")
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise missing_extra("Export", "marl-algo-common", "onnx")
    acting = ActingModule(policy, spec).eval()
    inputs, batch = acting.example_inputs(), torch.export.Dim("batch")
    with _quiet():
        program = torch.onnx.export(
            acting,
            (list(inputs.values()),),
            input_names=list(inputs),
            output_names=acting.output_names,
            dynamic_shapes=([{0: batch} for _ in inputs],),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with this machine's paths
    with creating(out) as draft:
        program.save(draft, external_data=False)
    return {name: ["batch", *x.shape[1:]] for name, x in inputs.items()}, acting.output_names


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
    inputs, outputs = _export(policy, out, imports)
    if json:
        print_json({"out": out, "inputs": inputs, "outputs": outputs})
    else:
        shapes = (f"{name} [{', '.join(map(str, shape))}]" for name, shape in inputs.items())
        print(f"Wrote {out}. It takes {', '.join(shapes)}, and gives {' and '.join(outputs)}.")
