"""An MLP's layers, forward and backward.

Activations are transposed, [units, rows], so that every loop runs along the batch and no weight
is ever transposed.
"""

import numpy as np

from marl_algo_common.kernels.lanes import matrix
from marl_algo_common.kernels.products import paired_columns, paired_rows, product
from marl_algo_common.kernels.transposing import transposed
from marl_core import Array, jit


@jit()
def dense(x: Array, weight: Array, bias: Array, relu: bool, low: bool) -> Array:
    """[outputs, rows], from x [inputs, rows]. With `low`, factors are rounded to bfloat16."""
    y = product(paired_columns(weight) if low else weight, False, paired_rows(x) if low else x, low)
    for unit in range(len(y)):
        shift = bias[unit]
        for row in range(y.shape[1]):
            value = y[unit, row] + shift
            y[unit, row] = np.float32(0) if relu and value < 0 else value
    return y


@jit()
def input_slope(slope: Array, x: Array, weight: Array, after_relu: bool, low: bool) -> Array:
    """The loss's slope by `dense`'s x, or by what a ReLU made x from, given that by its output."""
    by_x = product(
        paired_rows(weight) if low else weight, True, paired_rows(slope) if low else slope, low
    )
    for unit in range(len(x) if after_relu else 0):
        for row in range(x.shape[1]):
            by_x[unit, row] = by_x[unit, row] if x[unit, row] > 0 else np.float32(0)
    return by_x


@jit(fastmath={"reassoc"})
def _row_sums(x: Array) -> Array:
    sums = np.empty(len(x), np.float32)
    for unit in range(len(x)):
        total = np.float32(0)
        for row in range(x.shape[1]):
            total += x[unit, row]
        sums[unit] = total
    return sums


@jit()
def weight_slopes(slope: Array, x: Array, low: bool) -> tuple[Array, Array]:
    """The loss's slopes by `dense`'s weight and bias."""
    left, right = (paired_columns(slope), paired_columns(x)) if low else (slope, x)
    if len(left) < len(right):  # transposing is slow, so it falls on the smaller ones
        return transposed(product(right, False, transposed(left), low)), _row_sums(slope)
    return product(left, False, transposed(right), low), _row_sums(slope)


@jit(error_model="numpy")
def norm_relu(x: Array, gain: Array, bias: Array, eps: float) -> tuple[Array, Array]:
    """ReLU after LayerNorm, and each row's 1 / σ. It leaves x standardised."""
    (units, rows), y = x.shape, matrix(len(x), x.shape[1])
    mean, scale = np.zeros(rows, np.float32), np.zeros(rows, np.float32)
    for unit in range(units):
        for row in range(rows):
            mean[row] += x[unit, row]
    for unit in range(units):
        for row in range(rows):
            x[unit, row] -= mean[row] / np.float32(units)
            scale[row] += x[unit, row] * x[unit, row]
    for row in range(rows):
        scale[row] = 1 / np.sqrt(scale[row] / units + eps)
    for unit in range(units):
        own_gain, own_bias = gain[unit], bias[unit]
        for row in range(rows):
            x[unit, row] *= scale[row]
            value = x[unit, row] * own_gain + own_bias
            y[unit, row] = np.float32(0) if value < 0 else value
    return y, scale


@jit(fastmath={"reassoc"}, error_model="numpy")
def norm_slopes(slope: Array, x: Array, scale: Array, gain: Array) -> tuple[Array, Array]:
    """The slopes by LayerNorm's gain and bias. `slope` becomes the one by its input."""
    (units, rows), by_gain, by_bias = x.shape, np.empty(len(x), np.float32), _row_sums(slope)
    mean, along = np.zeros(rows, np.float32), np.zeros(rows, np.float32)
    for unit in range(units):
        total, share = np.float32(0), gain[unit] / np.float32(units)
        for row in range(rows):
            total += slope[unit, row] * x[unit, row]
            mean[row] += slope[unit, row] * share
            along[row] += slope[unit, row] * share * x[unit, row]
        by_gain[unit] = total
    for unit in range(units):
        own_gain = gain[unit]
        for row in range(rows):
            centred = slope[unit, row] * own_gain - mean[row] - along[row] * x[unit, row]
            slope[unit, row] = centred * scale[row]
    return by_gain, by_bias
