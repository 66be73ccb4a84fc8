"""PPO's acting and its update for small tanh networks, compiled. `compiled.py` says when.

All weights lie in one vector: log σ, then the actor's layers, then the critic's. A layer is its
matrix [outputs, inputs] and then its bias, and `sizes` are a network's widths from input to output.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy.linalg  # noqa: F401  (its BLAS makes the products, and must load before a run limits threads)

from marl_algo_common.kernels import tanh_in_place
from marl_core import Array, jit

_ILLEGAL = np.float32(-1e9)
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class Layout(NamedTuple):
    actor: Array  # its sizes
    critic: Array
    parts: Array  # where each part of a discrete action begins and the last ends; empty otherwise


class Minibatches(NamedTuple):
    """Rows that acted, end to end."""

    bounds: Array  # where each minibatch begins, and the last ends
    actor_input: Array  # [rows, features]
    critic_input: Array
    allowed: Array  # [rows, outputs] bool: legal choices, or dimensions that are no padding
    draw: Array  # [rows, parts or dimensions] float32
    log_probability: Array  # the rest are [rows], with values in the critic's units
    advantage: Array
    old_value: Array
    target: Array


class Coefficients(NamedTuple):
    clip: float
    value_clip: float  # infinite for none
    value_weight: float
    entropy_weight: float
    max_gradient_norm: float  # infinite for none
    learning_rate: float
    eps: float


@jit()
def _forward(weights: Array, at: int, sizes: Array, x: Array) -> tuple[list[Array], int]:
    """Each layer's input and then the output, all [rows, width]; and where its weights end."""
    activations = [x]
    for layer in range(len(sizes) - 1):
        inputs, outputs = sizes[layer], sizes[layer + 1]
        x = np.dot(x, weights[at : at + outputs * inputs].reshape(outputs, inputs).T)
        bias, at = weights[at + outputs * inputs :], at + outputs * (inputs + 1)
        for row in range(len(x)):
            for unit in range(outputs):
                x[row, unit] += bias[unit]
        if layer < len(sizes) - 2:
            tanh_in_place(x.reshape(-1))
        activations.append(x)
    return activations, at


@jit()
def _backward(
    weights: Array, gradient: Array, end: int, activations: list[Array], slope: Array
) -> None:
    """Fill in a network's `gradient`, from the loss's `slope` by its output, [rows, outputs]."""
    for layer in range(len(activations) - 2, -1, -1):
        x = activations[layer]
        inputs, outputs = x.shape[1], slope.shape[1]
        at, by_bias = end - outputs * (inputs + 1), gradient[end - outputs : end]
        np.dot(slope.T, x, gradient[at : end - outputs].reshape(outputs, inputs))
        by_bias[:] = 0
        for row in range(len(x)):
            for unit in range(outputs):
                by_bias[unit] += slope[row, unit]
        if layer:
            slope = np.dot(slope, weights[at : end - outputs].reshape(outputs, inputs))
            for row in range(len(x)):
                for unit in range(inputs):
                    slope[row, unit] *= np.float32(1) - x[row, unit] * x[row, unit]
        end = at


@jit(error_model="numpy")
def _log_softmax(logits: Array, allowed: Array, parts: Array) -> None:
    """In place, within each part of each row."""
    for row in range(len(logits)):
        for part in range(len(parts) - 1):
            highest, total = _ILLEGAL, np.float32(0)
            for choice in range(parts[part], parts[part + 1]):
                logits[row, choice] = logits[row, choice] if allowed[row, choice] else _ILLEGAL
                highest = max(highest, logits[row, choice])
            for choice in range(parts[part], parts[part + 1]):
                total += np.exp(logits[row, choice] - highest)
            for choice in range(parts[part], parts[part + 1]):
                logits[row, choice] = logits[row, choice] - highest - math.log(total)


@jit(error_model="numpy")
def act(
    weights: Array,
    actor: Array,
    critic: Array,
    parts: Array,
    own: Array,
    seen: Array,
    allowed: Array,
    noise: Array,
) -> tuple[Array, Array, Array]:
    """Draws [rows, parts or dimensions], their log-probabilities [rows], and values [rows].

    `noise`, [rows, outputs], is Gumbel's for choices and otherwise normal.
    """
    activations, at = _forward(weights, actor[-1], actor, own)
    output, rows = activations[-1], len(own)
    draw = np.zeros((rows, len(parts) - 1 if len(parts) else actor[-1]), np.float32)
    log_probability = np.zeros(rows, np.float32)
    _log_softmax(output, allowed, parts)
    for row in range(rows):
        for column in range(draw.shape[1]):
            if len(parts):
                best = parts[column]
                for choice in range(best + 1, parts[column + 1]):
                    if (
                        output[row, choice] + noise[row, choice]
                        > output[row, best] + noise[row, best]
                    ):
                        best = choice
                draw[row, column] = best - parts[column]
                log_probability[row] += output[row, best]
            else:
                z, log_std = noise[row, column], weights[column]
                draw[row, column] = output[row, column] + math.exp(log_std) * z
                log_probability[row] -= allowed[row, column] * (
                    z * z / 2 + log_std + _LOG_ROOT_TWO_PI
                )
    return draw, log_probability, _forward(weights, at, critic, seen)[0][-1].reshape(-1)


@jit(error_model="numpy")
def _policy_slopes(
    output: Array,
    weights: Array,
    gradient: Array,
    parts: Array,
    batch: Minibatches,
    first: int,
    c: Coefficients,
    logged: Array,
) -> None:
    """Turn the actor's `output` into the slope of the clipped loss less the entropy bonus."""
    rows, outputs = output.shape
    allowed, advantages = batch.allowed[first:], batch.advantage[first : first + rows]
    mean, spread, by_entropy = advantages.mean(), advantages.std() + 1e-8, -c.entropy_weight / rows
    _log_softmax(output, allowed, parts)
    gradient[:outputs] = 0
    for row in range(rows):
        draw, log_ratio, entropy = batch.draw[first + row], -batch.log_probability[first + row], 0.0
        for part in range(len(parts) - 1):
            log_ratio += output[row, parts[part] + int(draw[part])]
        for column in range(0 if len(parts) else outputs):  # the output becomes z = (a − μ) / σ
            z = output[row, column] = (draw[column] - output[row, column]) * math.exp(
                -weights[column]
            )
            log_ratio -= allowed[row, column] * (z * z / 2 + weights[column] + _LOG_ROOT_TWO_PI)
        ratio, advantage = math.exp(log_ratio), (advantages[row] - mean) / spread
        clipped = min(max(ratio, 1 - c.clip), 1 + c.clip)
        by_log = -ratio * advantage / rows if ratio * advantage <= clipped * advantage else 0.0
        for part in range(len(parts) - 1):
            own = 0.0
            for choice in range(parts[part], parts[part + 1]):
                own -= math.exp(output[row, choice]) * output[row, choice]
            for choice in range(parts[part], parts[part + 1]):
                log_p, chosen = output[row, choice], choice - parts[part] == draw[part]
                slope = by_log * chosen - math.exp(log_p) * (by_log + by_entropy * (log_p + own))
                output[row, choice] = slope * allowed[row, choice]
            entropy += own
        for column in range(0 if len(parts) else outputs):
            z, real = output[row, column], allowed[row, column]
            output[row, column] = real * by_log * z * math.exp(-weights[column])
            gradient[column] += real * (by_log * (z * z - 1) + by_entropy)
            entropy += real * (weights[column] + _LOG_ROOT_TWO_PI + 0.5)
        logged[0] -= min(ratio * advantage, clipped * advantage) / rows
        logged[2] += entropy / rows
        logged[3] += (ratio - 1 - log_ratio) / rows


@jit(error_model="numpy")
def _value_slopes(
    value: Array, batch: Minibatches, first: int, c: Coefficients, logged: Array
) -> None:
    """Turn the critic's output, [rows, 1], into the slope of its weighted loss."""
    for row in range(len(value)):
        old, target = batch.old_value[first + row], batch.target[first + row]
        error, moved = value[row, 0] - target, value[row, 0] - old
        held = old + math.copysign(c.value_clip, moved) - target
        is_held = abs(moved) > c.value_clip and abs(held) > abs(error)
        logged[1] += (held if is_held else error) ** 2 / len(value)
        value[row, 0] = 0 if is_held else 2 * c.value_weight * error / len(value)


@jit(fastmath={"contract"}, error_model="numpy")
def _adam(
    weights: Array, gradient: Array, means: Array, squares: Array, step: int, c: Coefficients
) -> None:
    scale = np.float32(min(c.max_gradient_norm / (math.sqrt(np.dot(gradient, gradient)) + 1e-6), 1))
    rate, eps = np.float32(c.learning_rate / (1 - 0.9**step)), np.float32(c.eps)
    correction = np.float32(1 / (1 - 0.999**step))
    for i in range(len(weights)):
        own = scale * gradient[i]
        means[i] += np.float32(0.1) * (own - means[i])
        squares[i] += np.float32(0.001) * (own * own - squares[i])
        weights[i] -= rate * means[i] / (np.sqrt(squares[i] * correction) + eps)


@jit()
def learn(
    weights: Array,
    means: Array,
    squares: Array,
    steps: int,
    layout: Layout,
    batch: Minibatches,
    c: Coefficients,
) -> Array:
    """One step of Adam for each minibatch, after so many `steps`.

    It gives each one's policy loss, value loss, entropy and KL divergence, [minibatches, 4].
    """
    gradient, logged = np.zeros_like(weights), np.zeros((len(batch.bounds) - 1, 4))
    for index in range(len(logged)):
        first, stop = batch.bounds[index], batch.bounds[index + 1]
        actor, middle = _forward(
            weights, layout.actor[-1], layout.actor, batch.actor_input[first:stop]
        )
        critic, end = _forward(weights, middle, layout.critic, batch.critic_input[first:stop])
        _policy_slopes(actor[-1], weights, gradient, layout.parts, batch, first, c, logged[index])
        _value_slopes(critic[-1], batch, first, c, logged[index])
        _backward(weights, gradient, middle, actor, actor[-1])
        _backward(weights, gradient, end, critic, critic[-1])
        _adam(weights, gradient, means, squares, steps + index + 1, c)
    return logged
