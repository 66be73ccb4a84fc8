"""True errors, against a solution on a uniformly and finely refined mesh."""

import hashlib
import io
import os
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs
from attrs import frozen

from marl_core import Array, UsageError, replacing
from marl_env_afem.compiling import compiled
from marl_env_afem.fem import Problem
from marl_env_afem.mesh import Mesh
from marl_env_afem.refinement import Refinement, refine_uniformly

METRICS = ("max", "mean", "squared", "energy")


@frozen(eq=False)
class Reference:
    """One sample at each fine element's centroid, grouped by the coarse element that holds it."""

    samples: (
        Array  # [samples, 3 + 3 · fields] float32: x, y, area, and each field's u, ∂u/∂x, ∂u/∂y
    )
    starts: Array  # [elements + 1]: where each element's samples begin

    @classmethod
    def of(cls, problem: Problem, refinements: int, cache: bool) -> "Reference":
        fine = refine_uniformly(problem.mesh, refinements)
        fields = _cached_solution(problem, fine) if cache else _solution(problem, fine)
        values = fields.take(fine.triangles, axis=0).mean(axis=1)
        values = np.dstack([values, fine.gradients(fields.astype(np.float64))]).reshape(
            len(fine), -1
        )
        samples = np.column_stack([fine.centroids, fine.areas, values]).astype(np.float32)
        return cls(samples, np.arange(len(problem.mesh) + 1) * 4**refinements)

    def regrouped(self, refinement: Refinement) -> "Reference":
        """Samples move only within a split parent.

        Each goes to the child that it lies deepest in. On a shared side rounding decides,
        the same way each time, and no total changes, since the solution is continuous.
        """
        return Reference(
            *_regroup(self.samples, self.starts, refinement.parent, refinement.mesh.corners)
        )

    def errors(self, mesh: Mesh, fields: Array) -> Array:
        """[4, elements, fields]: max |d|, and Σ area · |d|, d² and |∇d|², for d = reference − u."""
        at_first_corner = fields.take(mesh.triangles[:, 0], axis=0)
        return _errors(
            self.samples, self.starts, mesh.corners, at_first_corner, mesh.gradients(fields)
        )


def totals(errors: Array) -> Array:
    """[4, fields], over all the elements."""
    return np.vstack([errors[0].max(axis=0), errors[1:].sum(axis=1)])


def cache_folder() -> Path:
    return Path(
        os.environ.get("MARL_AFEM_CACHE") or platformdirs.user_cache_path("marl-core") / "afem"
    )


def _solution(problem: Problem, fine: Mesh) -> Array:
    return problem.solve(fine).astype(np.float32)


def _cached_solution(problem: Problem, fine: Mesh) -> Array:
    """A problem is known by its solution on a small mesh, so any change to it changes the key."""
    small = refine_uniformly(problem.mesh, 2)
    key = hashlib.sha256(b"".join(a.tobytes() for a in (small.corners, problem.solve(small))))
    path = cache_folder() / f"{key.hexdigest()[:32]}-{len(fine)}.npz"
    with suppress(Exception), zipfile.ZipFile(path) as file:  # damage shows as any kind of error
        fields: Array = np.load(io.BytesIO(file.read("fields.npy")))  # a whole read tests the CRC
        if fields.shape == (len(fine.points), len(problem.weights)):
            return fields
    fields = _solution(problem, fine)
    with suppress(OSError, UsageError):  # without a cache, it is only slower
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            np.savez(draft, fields=fields)
    return fields


@compiled
def _regroup(samples: Array, starts: Array, parent: Array, corners: Array) -> tuple[Array, Array]:
    moved, new_starts = np.empty_like(samples), np.empty(len(parent) + 1, np.int64)
    owner = np.zeros(len(samples), np.uint8)
    depth = np.full(len(samples), -np.inf)
    first = 0
    while first < len(parent):
        count = 1
        while first + count < len(parent) and parent[first + count] == parent[first]:
            count += 1
        begin, end = starts[parent[first]], starts[parent[first] + 1]
        for child in range(count if count > 1 else 0):
            x, y = corners[first + child, 0, 0], corners[first + child, 0, 1]
            ax, ay = corners[first + child, 1, 0] - x, corners[first + child, 1, 1] - y
            bx, by = corners[first + child, 2, 0] - x, corners[first + child, 2, 1] - y
            inverse = 1 / (ax * by - ay * bx)
            for i in range(begin, end):
                dx, dy = samples[i, 0] - x, samples[i, 1] - y
                s, t = (dx * by - dy * bx) * inverse, (ax * dy - ay * dx) * inverse
                least = min(s, t, 1 - s - t)
                owner[i] = child if least > depth[i] else owner[i]
                depth[i] = max(least, depth[i])
        at = begin
        for child in range(count):
            new_starts[first + child] = at
            for i in range(begin, end):
                if owner[i] == child:
                    for column in range(samples.shape[1]):
                        moved[at, column] = samples[i, column]
                    at += 1
        first += count
    new_starts[-1] = len(samples)
    return moved, new_starts


@compiled
def _errors(
    samples: Array, starts: Array, corners: Array, values: Array, gradients: Array
) -> Array:
    errors = np.zeros((4, *values.shape))
    for element in range(len(values)):
        x, y = corners[element, 0, 0], corners[element, 0, 1]
        for field in range(values.shape[1]):
            value, gx, gy = (
                values[element, field],
                gradients[element, field, 0],
                gradients[element, field, 1],
            )
            column = 3 + 3 * field
            worst = total = squared = energy = 0.0
            for i in range(starts[element], starts[element + 1]):
                gap = abs(
                    value + gx * (samples[i, 0] - x) + gy * (samples[i, 1] - y) - samples[i, column]
                )
                worst = max(worst, gap)
                total += samples[i, 2] * gap
                squared += samples[i, 2] * gap * gap
                energy += samples[i, 2] * (
                    (gx - samples[i, column + 1]) ** 2 + (gy - samples[i, column + 2]) ** 2
                )
            errors[0, element, field], errors[1, element, field] = worst, total
            errors[2, element, field], errors[3, element, field] = squared, energy
    return errors
