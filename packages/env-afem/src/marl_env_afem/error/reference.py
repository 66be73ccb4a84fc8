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

from marl_core import Array, UsageError
from marl_core.toolkit import replacing
from marl_env_afem.compiling import compiled
from marl_env_afem.mesh.nesting import Refinement
from marl_env_afem.mesh.refinement import refine_uniformly
from marl_env_afem.mesh.simplices import Mesh
from marl_env_afem.pde.problem import Problem, Solution

METRICS = ("max", "mean", "squared", "energy")


@frozen(eq=False)
class Reference:
    """One sample at each fine element's centroid, grouped by the coarse element that holds it."""

    samples: Array  # [samples, (d + 1)(1 + fields)] float32: place, volume; each field's u and ∇u
    starts: Array  # [elements + 1]: where each element's samples begin

    @classmethod
    def of(cls, problem: Problem, refinements: int, cache: bool) -> "Reference":
        fine = refine_uniformly(problem.mesh, refinements)
        nodal = _cached_solution(problem, fine) if cache else _solution(problem, fine)
        starts = np.arange(len(problem.mesh) + 1) * (len(fine) // len(problem.mesh))
        return cls.on(fine, nodal, starts)

    @classmethod
    def on(cls, fine: Mesh, nodal: Array, starts: Array) -> "Reference":
        """From a solution at a fine mesh's vertices, followed by any bubbles."""
        fields = nodal[: len(fine.points)]
        values, gradients = fine.cell_means(fields), fine.gradients(fields)
        if len(nodal) > len(fields):  # at a centroid, a side's bubble is 4/9, and slopes across it
            bubbles = nodal[len(fields) :][fine.side_faces]
            values = values + 4 / 9 * bubbles.sum(axis=1)
            gradients -= 4 / 3 * np.einsum("esf,esd->efd", bubbles, np.roll(fine.hats, 1, axis=1))
        columns = np.dstack([values, gradients]).reshape(len(fine), -1)
        samples = np.column_stack([fine.centroids, fine.volumes, columns]).astype(np.float32)
        return cls(samples, starts)

    def regrouped(self, refinement: Refinement) -> "Reference":
        """Samples move only within a split parent.

        Each goes to the child that it lies deepest in. On a shared side rounding decides,
        the same way each time, and no total changes, since the solution is continuous.
        """
        mesh = refinement.mesh
        return Reference(
            *_regroup(self.samples, self.starts, refinement.parent, mesh.corners, mesh.hats)
        )

    def errors(self, solution: Solution) -> Array:
        """[4, elements, fields]: max |d|, and the integrals of |d|, d² and |∇d|², for the gap d."""
        return self._compared(solution, np.empty((0, 0)))

    def worst(self, solution: Solution) -> Array:
        """[fields]: the sum of |d| over the worst thousandth of the samples, without weights."""
        gaps = np.empty((solution.fields.shape[1], len(self.samples)))
        self._compared(solution, gaps)
        count = max(len(self.samples) // 1_000, 1)
        return np.asarray(np.partition(gaps, -count)[:, -count:].sum(axis=1))

    def _compared(self, solution: Solution, gaps: Array) -> Array:
        """Unless `gaps` is empty, it is filled with |d|, [fields, samples]."""
        mesh, bubbles = solution.mesh, solution.bubbles
        by_side = np.zeros((0, 3, 0)) if bubbles is None else bubbles[mesh.side_faces]
        linear = solution.fields.take(mesh.cells[:, 0], axis=0), solution.gradients
        return _errors(self.samples, self.starts, mesh.corners, mesh.hats, *linear, by_side, gaps)


def totals(errors: Array) -> Array:
    """[4, fields], over all the elements."""
    return np.vstack([errors[0].max(axis=0), errors[1:].sum(axis=1)])


def cache_folder() -> Path:
    return Path(
        os.environ.get("MARL_AFEM_CACHE") or platformdirs.user_cache_path("marl-core") / "afem"
    )


def _solution(problem: Problem, fine: Mesh) -> Array:
    """The fields at the vertices, followed by any bubbles at the edges."""
    solution = problem.solution(fine)
    parts = [solution.fields] if solution.bubbles is None else [solution.fields, solution.bubbles]
    return np.concatenate(parts, dtype=np.float32)


def _cached_solution(problem: Problem, fine: Mesh) -> Array:
    """A problem is known by its solution on a small mesh, so any change to it changes the key."""
    small = refine_uniformly(problem.mesh, 4 - problem.mesh.dimension)
    key = hashlib.sha256(b"".join(a.tobytes() for a in (small.corners, problem.solve(small))))
    path = cache_folder() / f"{key.hexdigest()[:32]}-{len(fine)}.npz"
    with suppress(Exception), zipfile.ZipFile(path) as file:  # damage shows as any kind of error
        fields: Array = np.load(io.BytesIO(file.read("fields.npy")))  # a whole read tests the CRC
        if fields.shape[1:] == (len(problem.weights),) and len(fields) >= len(fine.points):
            return fields
    fields = _solution(problem, fine)
    with suppress(OSError, UsageError):  # without a cache, it is only slower
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            np.savez(draft, fields=fields)
    return fields


@compiled
def _regroup(
    samples: Array, starts: Array, parent: Array, corners: Array, hats: Array
) -> tuple[Array, Array]:
    moved, new_starts = np.empty_like(samples), np.empty(len(parent) + 1, np.int64)
    owner, depth = np.zeros(len(samples), np.int32), np.full(len(samples), -np.inf)
    solid, first = hats.shape[2] == 3, 0
    while first < len(parent):
        count = 1
        while first + count < len(parent) and parent[first + count] == parent[first]:
            count += 1
        begin, end = starts[parent[first]], starts[parent[first] + 1]
        for child in range(count if count > 1 else 0):
            x, y, z = _padded(corners, first + child, 0)
            ax, ay, az = _padded(hats, first + child, 1)
            bx, by, bz = _padded(hats, first + child, 2)
            cx, cy, cz = _padded(hats, first + child, -1)
            for i in range(begin, end):
                dx, dy, dz = samples[i, 0] - x, samples[i, 1] - y, samples[i, 2] - z
                s, t = ax * dx + ay * dy + az * dz, bx * dx + by * dy + bz * dz
                u = cx * dx + cy * dy + cz * dz  # in a triangle, t again
                least = min(s, t, u, 1 - s - t - u * solid)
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
def _padded(vectors: Array, row: int, column: int) -> tuple[float, float, float]:
    """With z = 0 in two dimensions, so that one loop serves both without a loop over axes."""
    z = vectors[row, column, 2] if vectors.shape[2] == 3 else 0.0
    return vectors[row, column, 0], vectors[row, column, 1], z


@compiled
def _errors(
    samples: Array,
    starts: Array,
    corners: Array,
    hats: Array,
    values: Array,
    gradients: Array,
    bubbles: Array,
    gaps: Array,
) -> Array:
    errors, d = np.zeros((4, *values.shape)), hats.shape[2]
    for element in range(len(values)):
        x, y, z = _padded(corners, element, 0)
        for field in range(values.shape[1]):
            (gx, gy, gz), column = _padded(gradients, element, field), (d + 1) * (1 + field)
            worst = total = squared = energy = 0.0
            for i in range(starts[element], starts[element + 1]):
                dx, dy, dz = samples[i, 0] - x, samples[i, 1] - y, samples[i, 2] - z
                gap = values[element, field] + gx * dx + gy * dy + gz * dz - samples[i, column]
                ex, ey = gx - samples[i, column + 1], gy - samples[i, column + 2]
                ez = gz - samples[i, column + 3] if d == 3 else 0.0
                for side in range(3 if len(bubbles) else 0):  # its bubble is 4 λ_a λ_b
                    a, b, height = side, (side + 1) % 3, 4 * bubbles[element, side, field]
                    (ax, ay, _), (bx, by, _) = _padded(hats, element, a), _padded(hats, element, b)
                    at_a, at_b = (a == 0) + ax * dx + ay * dy, (b == 0) + bx * dx + by * dy
                    gap += height * at_a * at_b
                    ex, ey = (
                        ex + height * (ax * at_b + bx * at_a),
                        ey + height * (ay * at_b + by * at_a),
                    )
                if len(gaps):
                    gaps[field, i] = abs(gap)
                worst = max(worst, abs(gap))
                total += samples[i, d] * abs(gap)
                squared += samples[i, d] * gap * gap
                energy += samples[i, d] * (ex * ex + ey * ey + ez * ez)
            errors[0, element, field], errors[1, element, field] = worst, total
            errors[2, element, field], errors[3, element, field] = squared, energy
    return errors
