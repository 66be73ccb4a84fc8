"""Products of small matrices, for processors with AVX2, which have too few registers for tiles."""

import numpy as np

from marl_algo_common.kernels.lanes import copy, filled, load, matrix, spread, store, to_bfloat16
from marl_algo_common.kernels.sparse import SIDE, sparse_product
from marl_algo_common.layers.arithmetic import LANES
from marl_core import Array, jit

_SAMPLE = 512


@jit()
def product(a: Array, flipped: bool, b: Array, _paired: bool) -> Array:
    """a b, or aᵀ b if `flipped`. Factors in bfloat16 are `rounded`, and need no other care."""
    width = b.shape[1]
    if width >= SIDE and _seems_sparse(a):
        return sparse_product(a, flipped, b)
    return _with_width(_dense_product(a, flipped, _with_width(b, max(width, LANES))), width)


@jit()
def rounded(x: Array) -> Array:
    """The nearest bfloat16 values, as float32."""
    result = matrix(len(x), x.shape[1])
    bits, nearest = x.reshape(-1).view(np.uint32), result.reshape(-1).view(np.uint32)
    for index in range(len(bits)):
        nearest[index] = to_bfloat16(bits[index])
    return result


@jit()
def _seems_sparse(a: Array) -> bool:
    """Whether over a quarter of its first elements are zero. Both products give the same sums."""
    first, zeros = a.reshape(-1)[:_SAMPLE], 0
    for index in range(len(first)):
        zeros += first[index] == 0
    return 4 * zeros > len(first)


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
def _dense_product(a: Array, flipped: bool, b: Array) -> Array:
    """Six rows' sums over sixteen columns take twelve of the sixteen registers."""
    (depth, width), height = b.shape, a.shape[1] if flipped else len(a)
    row_stride, term_stride = (1, height) if flipped else (depth, 1)
    c, panel, last = matrix(height, width), matrix(depth, LANES), height - 1
    for left in range(0, width, LANES):
        column = min(left, width - LANES)  # the last panel overlaps the one before
        for term in range(depth):  # a copy stays in the cache, where rows far apart would not
            store(panel, term * LANES, load(b, term * width + column))
        for r0 in range(0, height, 6):
            r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
            r4, r5 = min(r0 + 4, last), min(r0 + 5, last)
            s0 = s1 = s2 = s3 = s4 = s5 = filled(0)
            for term in range(depth):
                vector, start = load(panel, term * LANES), term * term_stride
                s0 += spread(a, start + r0 * row_stride) * vector
                s1 += spread(a, start + r1 * row_stride) * vector
                s2 += spread(a, start + r2 * row_stride) * vector
                s3 += spread(a, start + r3 * row_stride) * vector
                s4 += spread(a, start + r4 * row_stride) * vector
                s5 += spread(a, start + r5 * row_stride) * vector
            for row, total in ((r0, s0), (r1, s1), (r2, s2), (r3, s3), (r4, s4), (r5, s5)):
                store(c, row * width + column, total)
    return c
