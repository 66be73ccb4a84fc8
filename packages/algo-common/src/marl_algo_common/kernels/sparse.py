"""A matrix product that passes over the zeros of its left factor.

Half of a ReLU layer's outputs are zero in a new network, and more in a trained one. So are the
slopes that pass back through it. With AVX2, a term costs little more here than in a dense product.
"""

import numpy as np

from marl_algo_common.kernels.lanes import filled, load, lowest_bit, matrix, spread, store
from marl_algo_common.layers.arithmetic import LANES
from marl_core import Array, jit

SIDE = 4 * LANES
"""The right factor is taken in squares of this side, which stay in the first-level cache."""
_ONE = np.uint64(1)


@jit()
def nonzero_bits(a: Array, flipped: bool) -> Array:
    """[terms / 64, rows]: a bit for each element of a, or of aᵀ if `flipped`, that isn't zero."""
    depth, height = a.shape if flipped else (a.shape[1], len(a))
    bits = np.zeros((-(-depth // SIDE), height), np.uint64)
    if flipped:
        for term in range(depth):
            words, bit = bits[term // SIDE], _ONE << np.uint64(term % SIDE)
            for row in range(height):
                words[row] |= bit if a[term, row] != 0 else np.uint64(0)
        return bits
    for row in range(height):
        for block in range(len(bits)):
            terms, word = a[row, block * SIDE : (block + 1) * SIDE], np.uint64(0)
            for term in range(len(terms)):
                word |= np.uint64(terms[term] != 0) << np.uint64(term)
            bits[block, row] = word
    return bits


@jit()
def sparse_product(a: Array, flipped: bool, b: Array) -> Array:
    """a b, or aᵀ b if `flipped`, for a b of at least `SIDE` columns."""
    (depth, width), bits = b.shape, nonzero_bits(a, flipped)
    height = bits.shape[1]
    row_stride, term_stride = (1, height) if flipped else (depth, 1)
    c, square = matrix(height, width), matrix(SIDE, SIDE)
    for left in range(0, width, SIDE):
        column = min(left, width - SIDE)  # the last square overlaps the one before
        for top in range(0, depth, SIDE):
            for term in range(min(SIDE, depth - top)):
                for lane in range(0, SIDE, LANES):
                    store(square, term * SIDE + lane, load(b, (top + term) * width + column + lane))
            for row in range(height):
                place, start = row * width + column, row * row_stride + top * term_stride
                s0 = s1 = s2 = s3 = filled(0)
                if top:
                    s0, s1 = load(c, place), load(c, place + LANES)
                    s2, s3 = load(c, place + 2 * LANES), load(c, place + 3 * LANES)
                word = bits[top // SIDE, row]
                while word:
                    term, word = lowest_bit(word), word & (word - _ONE)
                    factor = spread(a, start + term * term_stride)
                    s0 += factor * load(square, term * SIDE)
                    s1 += factor * load(square, term * SIDE + LANES)
                    s2 += factor * load(square, term * SIDE + 2 * LANES)
                    s3 += factor * load(square, term * SIDE + 3 * LANES)
                for index, total in enumerate((s0, s1, s2, s3)):
                    store(c, place + index * LANES, total)
    return c
