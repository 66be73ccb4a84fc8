"""An MLP's layers, forward and backward. Activations and their slopes are [rows, units]."""

import numpy as np

from marl_algo_common.kernels.lanes import matrix
from marl_algo_common.kernels.products import paired_columns, paired_rows, product
from marl_algo_common.kernels.transposing import transposed
from marl_core import Array, jit

_FEW = 2  # so many rows or outputs don't repay transposing the weights
_CHUNK = 512  # rows that stay in the cache while a product sums over them
_ZERO = np.float32(0)


@jit(fastmath={"reassoc", "contract"})
def _dot_products(x: Array, weight: Array) -> Array:
    y = matrix(len(x), len(weight))
    for row in range(len(x)):
        for unit in range(len(weight)):
            total = _ZERO
            for term in range(x.shape[1]):
                total += x[row, term] * weight[unit, term]
            y[row, unit] = total
    return y


@jit()
def dense(x: Array, weight: Array, bias: Array, relu: bool, low: bool) -> Array:
    """[rows, outputs], from x [rows, inputs]. With `low`, factors are rounded to bfloat16."""
    if low:
        x, weight = paired_columns(x), paired_columns(weight)
    few = not low and min(len(x), len(weight)) <= _FEW
    y = _dot_products(x, weight) if few else product(x, False, transposed(weight), low)
    for row in range(len(y)):
        for unit in range(len(bias)):
            value = y[row, unit] + bias[unit]
            y[row, unit] = _ZERO if relu and value < 0 else value
    return y


@jit()
def input_slope(slope: Array, x: Array, weight: Array, after_relu: bool, low: bool) -> Array:
    """The loss's slope by `dense`'s x, or by what a ReLU made x from, given that by its output."""
    if low:
        slope, weight = paired_columns(slope), paired_rows(weight)
    by_x = product(slope, False, weight, low)
    for row in range(len(x) if after_relu else 0):
        for unit in range(x.shape[1]):
            by_x[row, unit] = by_x[row, unit] if x[row, unit] > 0 else _ZERO
    return by_x


@jit()
def weight_slopes(slope: Array, x: Array, low: bool) -> tuple[Array, Array]:
    """The loss's slopes by `dense`'s weight and bias."""
    by_bias = np.zeros(slope.shape[1], np.float32)
    for row in range(len(slope)):
        for unit in range(len(by_bias)):
            by_bias[unit] += slope[row, unit]
    if low:
        slope, x = paired_rows(slope), paired_rows(x)
    by_weight = product(slope[:_CHUNK], True, x[:_CHUNK], low)
    for start in range(_CHUNK, len(x), _CHUNK):
        by_weight += product(slope[start : start + _CHUNK], True, x[start : start + _CHUNK], low)
    return by_weight, by_bias


@jit(fastmath={"reassoc"}, error_model="numpy")
def norm_relu(x: Array, gain: Array, bias: Array, eps: float) -> tuple[Array, Array]:
    """ReLU after LayerNorm, and each row's 1 / σ. It leaves x standardised."""
    (rows, units), y, scales = x.shape, matrix(len(x), x.shape[1]), np.empty(len(x), np.float32)
    for row in range(rows):
        total = squares = _ZERO
        for unit in range(units):
            total += x[row, unit]
        mean = total / np.float32(units)
        for unit in range(units):
            x[row, unit] -= mean
            squares += x[row, unit] * x[row, unit]
        scales[row] = scale = np.float32(1 / np.sqrt(squares / units + eps))
        for unit in range(units):
            x[row, unit] *= scale
            value = x[row, unit] * gain[unit] + bias[unit]
            y[row, unit] = _ZERO if value < 0 else value
    return y, scales


@jit(fastmath={"reassoc"}, error_model="numpy")
def norm_slopes(slope: Array, x: Array, scales: Array, gain: Array) -> tuple[Array, Array]:
    """The slopes by LayerNorm's gain and bias. `slope` becomes the one by its input."""
    rows, units = x.shape
    by_gain, by_bias = np.zeros(units, np.float32), np.zeros(units, np.float32)
    for row in range(rows):
        for unit in range(units):
            by_gain[unit] += slope[row, unit] * x[row, unit]
            by_bias[unit] += slope[row, unit]
        total = along = _ZERO
        for unit in range(units):
            total += slope[row, unit] * gain[unit]
            along += slope[row, unit] * gain[unit] * x[row, unit]
        mean, along, scale = total / np.float32(units), along / np.float32(units), scales[row]
        for unit in range(units):
            slope[row, unit] = (slope[row, unit] * gain[unit] - mean - along * x[row, unit]) * scale
    return by_gain, by_bias
