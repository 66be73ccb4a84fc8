"""Steps of attention for sixteen queries at a time, one in each lane of a vector.

A *block* is an array [rows, 16] with such a vector in each row. N counts the keys, and D is
a head's width.
"""

import math

import numpy as np

from marl_algo_common.kernels.lanes import copy, exp2, filled, load, maximum, spread, store
from marl_algo_common.layers.arithmetic import LANES
from marl_core import Array, jit

Place = tuple[Array, int, int]  # a matrix: its array, where it starts, and its rows' distance
LOG2_E = 1 / math.log(2)
"""The factor that turns an exponent of e into one of 2."""


@jit()
def gather(block: Array, source: Place, count: int) -> None:
    """Put each of `count` rows in a lane. Spare lanes repeat the last."""
    array, start, stride = source
    for lane in range(LANES):
        first = start + min(lane, count - 1) * stride
        for row in range(len(block)):
            copy(block, row * LANES + lane, array, first + row)


@jit()
def scatter(target: Place, block: Array, count: int) -> None:
    """Undo `gather`."""
    array, start, stride = target
    for lane in range(count):
        for row in range(len(block)):
            copy(array, start + lane * stride + row, block, row * LANES + lane)


@jit()
def multiply(
    c: Place, a: Place, step: int, b: Place, rows: int, depth: int, adds: bool = False
) -> None:
    """Set c, [rows, 16], to the product of a and b, [depth, 16], or add the product to it.

    Each matrix is its array, the place where it starts, and the distance between its rows. The
    columns of a lie `step` apart.
    """
    (left, first, stride), (right, start, distance), (result, at, width) = a, b, c
    for row in range(0, rows, 4):  # four sums at a time keep the multipliers busy
        r1, r2, r3 = min(row + 1, rows - 1), min(row + 2, rows - 1), min(row + 3, rows - 1)
        s0 = s1 = s2 = s3 = filled(0)
        if adds:
            s0, s1 = load(result, at + row * width), load(result, at + r1 * width)
            s2, s3 = load(result, at + r2 * width), load(result, at + r3 * width)
        for term in range(depth):
            vector, column = load(right, start + term * distance), first + term * step
            s0 += spread(left, column + row * stride) * vector
            s1 += spread(left, column + r1 * stride) * vector
            s2 += spread(left, column + r2 * stride) * vector
            s3 += spread(left, column + r3 * stride) * vector
        store(result, at + row * width, s0)
        store(result, at + r1 * width, s1)
        store(result, at + r2 * width, s2)
        store(result, at + r3 * width, s3)


@jit()
def for_each_key(result: Array, table: Array, start: int, block: Array) -> None:
    """Set `result`, [N, 16], to the matrix [N, D] at `start` in `table`, times a block [D, 16]."""
    size = len(block)
    multiply((result, 0, LANES), (table, start, size), 1, (block, 0, LANES), len(result), size)


@jit()
def over_keys(result: Array, table: Array, start: int, block: Array) -> None:
    """Set `result`, [D, 16], to the transpose of that matrix [N, D], times a block [N, 16]."""
    size = len(result)
    multiply((result, 0, LANES), (table, start, 1), size, (block, 0, LANES), size, len(block))


@jit()
def softmax(scores: Array, scale: float, bias: Array) -> None:
    """Replace a block of scores by the softmax of `scale` × scores + bias, down each lane."""
    highest, total = filled(-np.inf), filled(0)
    for place in range(0, scores.size, LANES):
        score = filled(scale) * load(scores, place) + load(bias, place)
        store(scores, place, score)
        highest = maximum(score, highest)
    for place in range(0, scores.size, LANES):
        weight = exp2((load(scores, place) - highest) * filled(LOG2_E))
        store(scores, place, weight)
        total += weight
    share = filled(1) / total
    for place in range(0, scores.size, LANES):
        store(scores, place, load(scores, place) * share)


@jit()
def attention_weights(weights: Array, keys: Array, start: int, queries: Array, bias: Array) -> None:
    """Set `weights`, [N, 16], for a block of queries and the matrix [N, D] at `start` in `keys`."""
    for_each_key(weights, keys, start, queries)
    softmax(weights, len(queries) ** -0.5, bias)
