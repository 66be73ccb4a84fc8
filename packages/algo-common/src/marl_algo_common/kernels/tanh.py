"""A tanh for compiled code."""

import numpy as np

from marl_core import Array, jit

_TERMS = 16
_TANH_LIMIT = np.float32(9)  # from here on, float32 can't tell tanh from one


def _tanh_polynomials() -> tuple[Array, Array]:
    """P and Q of tanh x ≈ x P(x²) / Q(x²), from Lambert's continued fraction."""
    top, bottom = np.poly1d([1.0]), np.poly1d([2 * _TERMS - 1.0])
    for term in range(2 * _TERMS - 3, 0, -2):
        top, bottom = bottom, term * bottom + np.poly1d([1, 0]) * top
    return np.float32(top.coeffs / bottom(0)), np.float32(bottom.coeffs / bottom(0))  # type: ignore[return-value]


_TOP, _BOTTOM = _tanh_polynomials()


@jit(fastmath={"contract"}, error_model="numpy")
def tanh_in_place(values: Array) -> None:
    """Apply tanh to a flat array, in a form that compiled code can vectorise."""
    for index in range(len(values)):
        x = values[index]
        x = _TANH_LIMIT if x > _TANH_LIMIT else -_TANH_LIMIT if x < -_TANH_LIMIT else x
        square, top, bottom = x * x, np.float32(0), np.float32(0)
        for term in range(len(_TOP)):
            top = top * square + _TOP[term]
        for term in range(len(_BOTTOM)):
            bottom = bottom * square + _BOTTOM[term]
        values[index] = x * top / bottom
