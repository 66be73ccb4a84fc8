"""A GRU over packed sequences, forward and backward. `layers/recurrence.py` gives their order.

H is its width. Gates lie in torch's order: the reset gate r, the update gate z, the proposal n.
"""

import numpy as np

from marl_algo_common.kernels.lanes import matrix
from marl_algo_common.kernels.products import product
from marl_algo_common.kernels.tanh import tanh_in_place
from marl_algo_common.kernels.transposing import transposed
from marl_core import Array, jit

_HALF, _ONE = np.float32(0.5), np.float32(1)
Weights = tuple[Array, Array, Array, Array]  # as in `nn.GRUCell`: both matrices, then both biases


@jit()
def forward(
    x: Array, sizes: Array, last: Array, weights: Weights, keeps: bool
) -> tuple[Array, Array]:
    """The hidden states [rows, H] and, if it `keeps` them, r, z, n and n's recurrent term."""
    to_drive, to_own, width = transposed(weights[0]), transposed(weights[1]), last.shape[1]
    drive_bias, own_bias = weights[2].reshape(3, width), weights[3].reshape(3, width)
    hidden, start = matrix(len(x), width), 0
    gates = matrix(4, (len(x) if keeps else sizes[0]) * width).reshape(4, -1, width)
    for size in sizes:
        drive = product(x[start : start + size], False, to_drive, False).reshape(size, 3, width)
        own = product(last[:size], False, to_own, False).reshape(size, 3, width)
        at = start if keeps else 0
        for gate in range(2):  # σ(s) is (1 + tanh(s / 2)) / 2
            values = gates[gate, at : at + size]
            for row in range(size):
                for unit in range(width):
                    bias = drive_bias[gate, unit] + own_bias[gate, unit]
                    values[row, unit] = _HALF * (
                        drive[row, gate, unit] + own[row, gate, unit] + bias
                    )
            flat = values.reshape(-1)
            tanh_in_place(flat)
            for index in range(len(flat)):
                flat[index] = _HALF + _HALF * flat[index]
        r, z, n, term = gates[0, at:], gates[1, at:], gates[2, at : at + size], gates[3, at:]
        for row in range(size):
            for unit in range(width):
                term[row, unit] = own[row, 2, unit] + own_bias[2, unit]
            for unit in range(width):
                n[row, unit] = (
                    drive[row, 2, unit] + drive_bias[2, unit] + r[row, unit] * term[row, unit]
                )
        tanh_in_place(n.reshape(-1))
        new = hidden[start : start + size]
        for row in range(size):
            for unit in range(width):
                new[row, unit] = n[row, unit] + z[row, unit] * (last[row, unit] - n[row, unit])
        last, start = new, start + size
    return hidden, gates


@jit()
def _add(total: Array, more: Array) -> None:
    for index in range(len(more)):
        total[index] += more[index]


@jit()
def backward(
    slope: Array,
    x: Array,
    sizes: Array,
    first: Array,
    weights: Weights,
    hidden: Array,
    gates: Array,
) -> tuple[Array, Weights]:
    """The loss's slopes by x and by the weights, from that by the hidden states."""
    width, stop = first.shape[1], len(x)
    by_x, carried = matrix(len(x), x.shape[1]), np.zeros((sizes[0], width), np.float32)
    totals = (
        np.zeros_like(weights[0]),
        np.zeros_like(weights[1]),
        np.zeros_like(weights[2]),
        np.zeros_like(weights[3]),
    )
    for time in range(len(sizes) - 1, -1, -1):
        size, start = sizes[time], stop - sizes[time]
        last = (hidden[start - sizes[time - 1] :] if time else first)[:size]
        r, z, n, term = gates[0, start:], gates[1, start:], gates[2, start:], gates[3, start:]
        by_drive, by_own, given = matrix(size, 3 * width), matrix(size, 3 * width), slope[start:]
        drive, own = by_drive.reshape(size, 3, width), by_own.reshape(size, 3, width)
        for row in range(size):  # each loop writes one array, so that it is vectorised
            by_h, by_n = carried[row], drive[row, 2]
            _add(by_h, given[row])
            for unit in range(width):
                by_n[unit] = (
                    by_h[unit] * (_ONE - z[row, unit]) * (_ONE - n[row, unit] * n[row, unit])
                )
            for unit in range(width):
                own[row, 2, unit] = by_n[unit] * r[row, unit]
            for unit in range(width):
                own[row, 0, unit] = (
                    by_n[unit] * term[row, unit] * r[row, unit] * (_ONE - r[row, unit])
                )
            for unit in range(width):
                change = last[row, unit] - n[row, unit]
                own[row, 1, unit] = by_h[unit] * change * z[row, unit] * (_ONE - z[row, unit])
            for unit in range(2 * width):
                by_drive[row, unit] = by_own[row, unit]
            for unit in range(width):
                by_h[unit] *= z[row, unit]
            _add(totals[2], by_drive[row])
            _add(totals[3], by_own[row])
        _add(carried.reshape(-1), product(by_own, False, weights[1], False).reshape(-1))
        _add(totals[0].reshape(-1), product(by_drive, True, x[start:stop], False).reshape(-1))
        _add(totals[1].reshape(-1), product(by_own, True, last, False).reshape(-1))
        flat, part = (
            by_x[start:stop].reshape(-1),
            product(by_drive, False, weights[0], False).reshape(-1),
        )
        for index in range(len(flat)):
            flat[index] = part[index]
        stop = start
    return by_x, totals
