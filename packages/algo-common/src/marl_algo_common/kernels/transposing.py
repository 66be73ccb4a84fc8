"""A matrix's transpose, in squares of sixteen vectors that are turned within the registers."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from marl_algo_common.kernels.lanes import FLOATS, WORDS, copy, matrix
from marl_algo_common.layers.arithmetic import LANES
from marl_core import Array, jit


def _square(_: Any, target: Any, to: Any, source: Any, place: Any) -> Any:
    """Transpose the square that starts at `place` in the source, into the target at `to`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def rows(kind: Any, value: Any, start: Any) -> list[Any]:
            array = context.make_array(kind)(context, builder, value)
            width = builder.extract_value(array.shape, 1)
            places = (builder.add(start, builder.mul(width, width.type(n))) for n in range(LANES))
            return [
                builder.bitcast(builder.gep(array.data, [at]), FLOATS.as_pointer()) for at in places
            ]

        vectors = [builder.load(row, align=4) for row in rows(source, *arguments[2:])]
        for size in (1, 2, 4, 8):  # each pass swaps the off-diagonal blocks of that size
            upper = [LANES + lane - size if lane & size else lane for lane in range(LANES)]
            lower = [lane + size for lane in upper]
            for row in (row for row in range(LANES) if not row & size):
                pair = vectors[row], vectors[row + size]
                vectors[row] = builder.shuffle_vector(*pair, WORDS(upper))
                vectors[row + size] = builder.shuffle_vector(*pair, WORDS(lower))
        for vector, row in zip(vectors, rows(target, *arguments[:2]), strict=True):
            builder.store(vector, row, align=4)

    return types.void(target, types.intp, source, types.intp), generate


_SQUARE: Any = intrinsic(_square)


@jit()
def transposed(x: Array) -> Array:
    (height, width), result = x.shape, matrix(x.shape[1], len(x))
    if min(height, width) < LANES:
        for row in range(height):
            for column in range(width):
                copy(result, column * height + row, x, row * width + column)
        return result
    for top in range(0, height, LANES):
        for left in range(0, width, LANES):
            row, column = min(top, height - LANES), min(left, width - LANES)  # the last overlap
            _SQUARE(result, column * height + row, x, row * width + column)
    return result
