"""Whether one table, or one step, is what the spec says."""

from collections.abc import Iterable

import numpy as np

from marl_core.contracts.records import Array, EnvSpec, Observation, Step
from marl_core.testing.cases import require

_KINDS = {"bool": "b", "integer": "iu", "float": "f", "float32": "f"}


def require_array(name: str, array: object, shape: tuple[int | None, ...], kind: str) -> Array:
    """None in `shape` stands for any length."""
    require(
        isinstance(array, np.ndarray), f"{name} must be a NumPy array, not {type(array).__name__}."
    )
    assert isinstance(array, np.ndarray)
    fits = array.ndim == len(shape) and all(
        n in (None, m) for n, m in zip(shape, array.shape, strict=True)
    )
    require(fits, f"{name} has shape {array.shape}, and should have {shape}.")
    right_type = array.dtype.kind in _KINDS[kind] and (kind != "float32" or array.itemsize == 4)
    require(right_type, f"{name} holds {array.dtype}, and should hold {kind}.")
    require(np.isfinite(array).all(), f"{name} holds NaN or infinity.")
    return array


def require_valid_table(spec: EnvSpec, table: Observation, copies: int) -> None:
    copy = require_array("copy", table.copy, (None,), "integer")
    require(
        np.array_equal(np.unique(copy), np.arange(copies)) and (np.diff(copy) >= 0).all(),
        f"Rows must be sorted by copy, with some for each of the {copies}; they are {copy}.",
    )
    rows, space = len(copy), spec.observation
    if spec.team is not None:
        require(
            (np.bincount(copy) == spec.team).all(),
            f"The spec's `team` is {spec.team}, but the copies have {np.bincount(copy)} rows.",
        )
    features = require_array("features", table.features, (rows, *space.shape), "float32")
    inside = (features >= space.low) & (features <= space.high)
    require(inside.all(), f"The features {features[~inside][:3]} lie outside {space}.")
    _require_names("images", table.images.keys(), spec.images.keys())
    for name, part in spec.images.items():
        image = np.asarray(table.images[name])
        require(
            (image.shape, image.dtype.name) == ((rows, *part.shape), part.dtype),
            f"The image '{name}' is {image.dtype}{list(image.shape)}, and should be "
            f"{part.dtype}{[rows, *part.shape]}.",
        )
    for agent, size in enumerate(spec.observation_sizes or ()):
        require(
            not features[agent :: spec.team, size:].any(), f"Agent {agent}'s padding isn't zero."
        )
    require_array("active", table.active, (rows,), "bool")
    require_array("running", table.running, (copies,), "bool")

    require((table.mask is not None) == spec.masked, "A mask must be given exactly if `masked` is.")
    if table.mask is not None:
        mask = require_array("mask", table.mask, (rows, None), "bool")
        require(
            mask.shape[1] <= sum(spec.choice_counts),
            f"The mask has {mask.shape[1]} actions, which don't fit {spec.action}.",
        )
        require(mask[table.acting].any(axis=1).all(), "A row must act but has no legal action.")

    _require_names("shared arrays", table.shared.keys(), spec.shared.keys())
    for name, shape in spec.shared.items():
        require_array(f"shared['{name}']", table.shared[name], (copies, *shape), "float32")

    require(
        (table.edges is None) == (spec.edge_features is None), "Edges must be as the spec says."
    )
    if table.edges is not None:
        edges = require_array("edges", table.edges, (None, 2), "integer")
        require_array(
            "edge_features", table.edge_features, (len(edges), spec.edge_features), "float32"
        )
        require(((edges >= 0) & (edges < rows)).all(), "An edge names a row that doesn't exist.")
        require((copy[edges[:, 0]] == copy[edges[:, 1]]).all(), "An edge joins two copies.")
        require((np.diff(copy[edges[:, 0]]) >= 0).all(), "Edges must be grouped by copy, in order.")


def require_valid_reward(spec: EnvSpec, before: Observation, reward: object) -> None:
    paid = require_array("reward", reward, before.copy.shape, "float")
    payable = before.running[before.copy] if spec.late_rewards else before.acting
    require(not paid[~payable].any(), "A row that did not act was rewarded. Give it zero.")


def require_valid_step(spec: EnvSpec, before: Observation, step: Step) -> None:
    copies = len(before.running)
    require_valid_table(spec, step.observation, copies)
    require_valid_reward(spec, before, step.reward)
    terminated = require_array("terminated", step.terminated, (copies,), "bool")
    truncated = require_array("truncated", step.truncated, (copies,), "bool")
    require(not (terminated & truncated).any(), "A copy can't both terminate and be truncated.")
    _require_names("signals", step.signals.keys(), spec.signals)
    _require_names("metrics", step.metrics.keys(), (*spec.metrics, *spec.optional_metrics))
    for name, values in step.metrics.items():
        require(
            np.shape(values) == (copies,), f"The metric '{name}' needs one value for each copy."
        )
        valid = np.isfinite(values) | (np.isnan(values) & (name in spec.optional_metrics))
        require(valid[terminated | truncated].all(), f"The metric '{name}' is not finite.")


def _require_names(what: str, given: Iterable[str], declared: Iterable[str]) -> None:
    given, declared = sorted(given), sorted(declared)
    require(given == declared, f"The {what} are {given}, but the spec declares {declared}.")
