"""Products of small matrices, for processors with AVX2, which have too few registers for tiles.

In a trained network, up to half of the ReLUs give zero for a whole batch. So the rows of either
factor that hold only zeros are passed over, which changes no sum.
"""

import numpy as np

from marl_algo_common.kernels.lanes import (
    copy,
    filled,
    is_zero,
    load,
    matrix,
    spread,
    store,
    to_bfloat16,
)
from marl_algo_common.kernels.transposing import transposed
from marl_algo_common.layers.arithmetic import LANES
from marl_core import Array, jit


@jit()
def product(a: Array, flipped: bool, b: Array, _paired: bool) -> Array:
    """a b, or aᵀ b if `flipped`. Factors in bfloat16 are `rounded`, and need no other care."""
    if flipped and _has_many_zero_columns(b):  # as the slopes of the higher of twin critics do
        return transposed(_padded_product(transposed(b), a))
    return _padded_product(transposed(a) if flipped else a, b)


@jit()
def rounded(x: Array) -> Array:
    """The nearest bfloat16 values, as float32."""
    result = matrix(len(x), x.shape[1])
    bits, nearest = x.reshape(-1).view(np.uint32), result.reshape(-1).view(np.uint32)
    for index in range(len(bits)):
        nearest[index] = to_bfloat16(bits[index])
    return result


@jit()
def _has_many_zero_columns(x: Array) -> bool:
    """Whether a quarter of them seem to be, by its first rows."""
    totals = np.zeros(x.shape[1], np.float32)
    for row in range(min(len(x), 2 * LANES)):
        for column in range(len(totals)):
            totals[column] += abs(x[row, column])
    return len(x) > 2 * LANES and bool(4 * np.count_nonzero(totals) <= 3 * len(totals))


@jit()
def _padded_product(a: Array, b: Array) -> Array:
    if len(a) == 1:
        return _row_times(a, b)
    width = b.shape[1]
    return _with_width(_product(a, _with_width(b, max(width, LANES))), width)


@jit()
def _row_times(a: Array, b: Array) -> Array:
    c = np.zeros((1, b.shape[1]), np.float32)
    for term in range(len(b)):
        factor = a[0, term]
        for column in range(b.shape[1]):
            c[0, column] += factor * b[term, column]
    return c


@jit()
def _with_width(x: Array, width: int) -> Array:
    """x, cut to this width, or padded to it with zeros."""
    if width == x.shape[1]:
        return x
    result = np.zeros((len(x), width), np.float32)
    for row in range(len(x)):
        for column in range(min(width, x.shape[1])):
            copy(result, row * width + column, x, row * x.shape[1] + column)
    return result


@jit()
def _product(a: Array, b: Array) -> Array:
    """Sixteen columns of b at a time are copied to a panel, which stays in the cache."""
    (depth, width), c = b.shape, matrix(len(a), b.shape[1])
    rows, height = np.empty(len(a), np.intp), 0
    for row in range(len(a)):
        if _holds_only_zeros(a, row):
            for column in range(width):
                c[row, column] = 0
        else:
            rows[height], height = row, height + 1
    panel, terms = matrix(depth, LANES), np.empty(depth, np.intp)
    for first in range(0, width, LANES):
        column, count = min(first, width - LANES), 0  # the last panel overlaps the one before
        for term in range(depth):
            vector = load(b, term * width + column)
            store(panel, count * LANES, vector)
            terms[count] = term
            count += not is_zero(vector)
        _times_panel(c, column, a, rows[:height], panel, terms[:count])
    return c


@jit()
def _holds_only_zeros(a: Array, row: int) -> bool:
    start, depth = row * a.shape[1], a.shape[1]
    for first in range(0, depth - LANES, LANES):
        if not is_zero(load(a, start + first)):
            return False
    return depth >= LANES and bool(is_zero(load(a, start + depth - LANES)))


@jit()
def _times_panel(c: Array, column: int, a: Array, rows: Array, panel: Array, terms: Array) -> None:
    """Fill sixteen columns of these rows of c. Six rows' sums take twelve of sixteen registers."""
    width, depth, last = c.shape[1], a.shape[1], len(rows) - 1
    for top in range(0, len(rows), 6):
        r0, r1, r2 = rows[top], rows[min(top + 1, last)], rows[min(top + 2, last)]
        r3, r4, r5 = rows[min(top + 3, last)], rows[min(top + 4, last)], rows[min(top + 5, last)]
        s0 = s1 = s2 = s3 = s4 = s5 = filled(0)
        for index in range(len(terms)):
            vector, term = load(panel, index * LANES), terms[index]
            s0 += spread(a, r0 * depth + term) * vector
            s1 += spread(a, r1 * depth + term) * vector
            s2 += spread(a, r2 * depth + term) * vector
            s3 += spread(a, r3 * depth + term) * vector
            s4 += spread(a, r4 * depth + term) * vector
            s5 += spread(a, r5 * depth + term) * vector
        for row, total in ((r0, s0), (r1, s1), (r2, s2), (r3, s3), (r4, s4), (r5, s5)):
            store(c, row * width + column, total)
