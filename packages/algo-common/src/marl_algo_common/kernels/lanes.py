"""A vector of sixteen float32, as a type for compiled code.

Numba vectorises only long loops. With this type short ones are vectorised too, and sums stay in
registers.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba.core.cgutils
import numba.extending
import numpy as np
from llvmlite import ir
from numba import types

from marl_algo_common.layers.arithmetic import LANES
from marl_core import Array, jit

cgutils: Any = numba.core.cgutils
extending: Any = numba.extending

FLOATS, WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_NEGLIGIBLE = -36.0  # a lower power of two counts as zero, so that no product is subnormal


class _Lanes(types.Type):
    pass


_VECTOR = _Lanes("lanes")
extending.register_model(_Lanes)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, FLOATS)
)


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def broadcast(builder: Any, value: Any) -> Any:
    vector = ir.VectorType(value.type, LANES)(None)
    vector = builder.insert_element(vector, value, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, WORDS(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of the element that the first two arguments, an array and a place, name."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _vector_address(context: Any, builder: Any, *given: Any) -> Any:
    return builder.bitcast(_address(context, builder, *given), FLOATS.as_pointer())


def _emitting(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: emit(builder, *arguments)


def _filled(_: Any, value: Any) -> Any:
    return _VECTOR(types.float32), _emitting(broadcast)


def _spread(_: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, *given: Any) -> Any:
        return broadcast(builder, builder.load(_address(context, builder, *given)))

    return _VECTOR(array, types.intp), generate


def _load(_: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, *given: Any) -> Any:
        return builder.load(_vector_address(context, builder, *given), align=4)

    return _VECTOR(array, types.intp), generate


def _store(_: Any, array: Any, place: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _vector_address(context, builder, signature, arguments)
        builder.store(arguments[2], address, align=4)

    return types.void(array, types.intp, _VECTOR), generate


def _copy(_: Any, target: Any, to: Any, source: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = builder.load(_address(context, builder, types.void(source), arguments[2:]))
        builder.store(value, _address(context, builder, signature, arguments))

    return types.void(target, types.intp, source, types.intp), generate


def _maximum(_: Any, x: Any, y: Any) -> Any:
    def emit(builder: Any, x: Any, y: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", x, y), x, y)

    return _VECTOR(_VECTOR, _VECTOR), _emitting(emit)


def _lowest_bit(_: Any, word: Any) -> Any:
    def emit(builder: Any, word: Any) -> Any:
        return builder.cttz(word, ir.IntType(1)(1))

    return types.int64(types.uint64), _emitting(emit)


def _exp2(_: Any, x: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        whole = call_llvm(builder, "llvm.nearbyint.v16f32", FLOATS, x)
        rest, power = builder.fsub(x, whole), FLOATS(math.log(2) ** 6 / math.factorial(6))
        for order in reversed(range(6)):
            term = FLOATS(math.log(2) ** order / math.factorial(order))
            power = call_llvm(builder, "llvm.fmuladd.v16f32", FLOATS, power, rest, term)
        exponent = builder.fptosi(whole, WORDS)
        scale = builder.bitcast(builder.shl(builder.add(exponent, WORDS(127)), WORDS(23)), FLOATS)
        negligible = builder.fcmp_ordered("<", x, FLOATS(_NEGLIGIBLE))
        return builder.select(negligible, FLOATS(0.0), builder.fmul(power, scale))

    return _VECTOR(_VECTOR), _emitting(emit)


filled = extending.intrinsic(_filled)
"""`filled(number)` gives a vector with that number in every lane."""
spread = extending.intrinsic(_spread)
"""`spread(array, place)` gives a vector with that element in every lane."""
load = extending.intrinsic(_load)
"""`load(array, place)` gives a vector of the elements from that place on."""
store = extending.intrinsic(_store)
"""`store(array, place, vector)` writes a vector to the elements from that place on."""
copy = extending.intrinsic(_copy)
"""`copy(array, place, source, source_place)` copies one element from the source."""
maximum = extending.intrinsic(_maximum)
"""`maximum(x, y)` gives the larger of two vectors in each lane."""
lowest_bit = extending.intrinsic(_lowest_bit)
"""`lowest_bit(word)` gives the position of the lowest set bit of a uint64 that isn't zero."""
exp2 = extending.intrinsic(_exp2)
"""`exp2(x)` gives 2ˣ in each lane, for x up to 127."""


def _define(symbol: Any, instruction: str) -> None:
    def typer(x: Any, y: Any) -> Any:
        return _VECTOR if x == y == _VECTOR else None

    def emit(builder: Any, x: Any, y: Any) -> Any:
        return getattr(builder, instruction)(x, y, flags=("contract",))

    extending.type_callable(symbol)(lambda context: typer)
    extending.lower_builtin(symbol, _Lanes, _Lanes)(_emitting(emit))


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@jit()
def matrix(rows: int, columns: int) -> Array:
    """Return an uninitialised float32 matrix that starts on a cache line."""
    memory = np.empty(rows * columns + LANES, np.float32)
    start = -np.intp(memory.ctypes.data) % 64 // 4
    return memory[start : start + rows * columns].reshape(rows, columns)


@jit()
def to_bfloat16(bits: Any) -> Any:
    """Round a float32 to the nearest even bfloat16. Both are given as a float32's bits."""
    return np.uint32(bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
