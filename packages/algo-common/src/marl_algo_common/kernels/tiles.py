"""Products of small matrices, for processors with AVX-512.

They are written out because no BLAS that numba can call has bfloat16, and NumPy's takes twice as
long in float32. Every array is float32 and C-contiguous, and no bound is checked.
"""

from functools import partial
from itertools import product as each
from typing import Any

import numba.core.cgutils
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from marl_algo_common.kernels.lanes import FLOATS, WORDS, broadcast, call_llvm, matrix, to_bfloat16
from marl_algo_common.layers.arithmetic import LANES
from marl_core import Array, jit

cgutils: Any = numba.core.cgutils


def _tile(height: int, vectors: int, paired: bool) -> Any:
    """A block of `product`'s result, of `height` rows and so many vectors, kept in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (c, a, b), sizes = arguments[:3], arguments[3:]
        c, a, b = (builder.inttoptr(x, ir.FloatType().as_pointer()) for x in (c, a, b))
        row_stride, step_stride, width, depth, rows, columns = sizes
        native = "+avx512bf16" in context.codegen().magic_tuple()[2]

        call, spread = partial(call_llvm, builder), partial(broadcast, builder)

        def place(base: Any, row: Any, vector: int) -> Any:
            offset = builder.add(builder.mul(row, width), width.type(vector * LANES))
            return builder.bitcast(builder.gep(base, [offset]), FLOATS.as_pointer())

        def multiply_add(x: Any, y: Any, total: Any) -> Any:
            if not paired:
                return call("llvm.fmuladd.v16f32", FLOATS, x, y, total)
            x, y = builder.bitcast(x, WORDS), builder.bitcast(y, WORDS)
            if native:
                return call("llvm.x86.avx512bf16.dpbf16ps.512", FLOATS, total, x, y)
            for half, bits in ((builder.and_, -(2**16)), (builder.shl, 16)):
                halves = (builder.bitcast(half(z, WORDS(bits)), FLOATS) for z in (x, y))
                total = call("llvm.fmuladd.v16f32", FLOATS, *halves, total)
            return total

        # Columns past the edge are masked, and rows past it repeat the first.
        lanes = np.arange(vectors * LANES).reshape(vectors, -1).tolist()
        limit, alignment = spread(builder.trunc(columns, WORDS.element)), WORDS.element(4)
        masks = [builder.icmp_signed("<", WORDS(own), limit) for own in lanes]
        numbers = [
            builder.select(builder.icmp_signed("<", row, rows), row, rows.type(0))
            for row in map(rows.type, range(height))
        ]
        cells = list(each(range(height), range(vectors)))
        totals = {cell: cgutils.alloca_once_value(builder, FLOATS(None)) for cell in cells}
        with cgutils.for_range(builder, depth) as loop:
            right = [
                call("llvm.masked.load.v16f32.p0", FLOATS, at, alignment, mask, FLOATS(None))
                for vector, mask in enumerate(masks)
                for at in [place(b, loop.index, vector)]
            ]
            column = builder.gep(a, [builder.mul(loop.index, step_stride)])
            for (row, vector), total in totals.items():
                left = builder.load(builder.gep(column, [builder.mul(numbers[row], row_stride)]))
                builder.store(multiply_add(spread(left), right[vector], builder.load(total)), total)
        for (row, vector), total in totals.items():
            values = builder.load(total), place(c, numbers[row], vector), alignment, masks[vector]
            call("llvm.masked.store.v16f32.p0", ir.VoidType(), *values)

    def typed(
        _: Any, c: Any, a: Any, b: Any, r: Any, s: Any, w: Any, d: Any, m: Any, n: Any
    ) -> Any:
        return types.void(*[types.intp] * 9), generate

    return intrinsic(typed)


_WIDE_TILE, _PAIRED_TILE = _tile(6, 4, False), _tile(6, 4, True)
_NARROW_TILE, _NARROWEST_TILE = _tile(8, 2, False), _tile(8, 1, False)


@jit()
def product(a: Array, flipped: bool, b: Array, paired: bool) -> Array:
    """a b, or aᵀ b if `flipped`. If `paired`, an element is two bfloat16 terms of the sum."""
    (depth, width), height = b.shape, a.shape[1] if flipped else len(a)
    row_stride, step_stride = (1, height) if flipped else (depth, 1)
    c, narrow = matrix(height, width), width <= 32 and not paired
    for column in range(0, width, 64):
        for row in range(0, height, 8 if narrow else 6):
            block = (
                np.intp(c.ctypes.data) + 4 * (row * width + column),
                np.intp(a.ctypes.data) + 4 * row * row_stride,
                np.intp(b.ctypes.data) + 4 * column,
                row_stride,
                step_stride,
                width,
                depth,
                height - row,
                width - column,
            )
            if paired:
                _PAIRED_TILE(*block)
            elif width <= LANES:
                _NARROWEST_TILE(*block)
            elif narrow:
                _NARROW_TILE(*block)
            else:
                _WIDE_TILE(*block)
    return c


@jit()
def _pair(first: Any, second: Any) -> Any:
    """Two float32, as bits, rounded to bfloat16 and joined in one word."""
    return np.uint32(to_bfloat16(first) >> 16 | to_bfloat16(second))


@jit()
def paired_rows(x: Array) -> Array:
    """[rows / 2, columns]."""
    result = matrix(len(x) // 2, x.shape[1])
    bits, pairs = x.view(np.uint32), result.view(np.uint32)
    for row in range(len(pairs)):
        for column in range(pairs.shape[1]):
            pairs[row, column] = _pair(bits[2 * row, column], bits[2 * row + 1, column])
    return result


@jit()
def paired_columns(x: Array) -> Array:
    """[rows, columns / 2]."""
    result = matrix(len(x), x.shape[1] // 2)
    bits, pairs = x.reshape(-1).view(np.uint32), result.reshape(-1).view(np.uint32)
    for index in range(len(pairs)):
        pairs[index] = _pair(bits[2 * index], bits[2 * index + 1])
    return result
