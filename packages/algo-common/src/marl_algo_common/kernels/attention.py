"""Multi-head attention, forward and backward, with the shapes of `layers/attention.py`.

Queries are taken a few at a time, so that their weights never leave the cache.
"""

import numpy as np

from marl_algo_common.kernels.products import product, transposed
from marl_core import Array, jit

_QUERIES = 64
_NEGLIGIBLE = np.float32(-25)  # a score so far below the highest has no weight
_TAYLOR = 1 / np.array([5040, 720, 120, 24, 6, 2, 1, 1], np.float32)


@jit(fastmath={"contract"}, error_model="numpy")
def _weights(queries: Array, keys: Array, hidden: Array) -> Array:
    """One head's softmax, [keys, queries]. `hidden` has that shape, or a single column."""
    weights = product(keys, False, transposed(queries), False)
    count, scale = len(queries), np.float32(keys.shape[1] ** -0.5)
    highest, total = np.full(count, -np.inf, np.float32), np.zeros(count, np.float32)
    for key in range(len(keys)):
        if hidden.shape[1] == 1:
            for query in range(count):
                weights[key, query] = scale * weights[key, query] + hidden[key, 0]
        else:
            for query in range(count):
                weights[key, query] = scale * weights[key, query] + hidden[key, query]
        for query in range(count):
            score = weights[key, query]
            highest[query] = score if score > highest[query] else highest[query]
    for key in range(len(keys)):
        for query in range(count):
            weights[key, query] -= highest[query]
    flat = weights.reshape(-1)
    for index in range(len(flat)):  # eˣ as the 32nd power of a series, which is vectorised
        x, power = flat[index], np.float32(0)
        small = np.float32(1 / 32) * (_NEGLIGIBLE if x < _NEGLIGIBLE else x)
        for term in range(len(_TAYLOR)):
            power = power * small + _TAYLOR[term]
        for _ in range(5):
            power *= power
        flat[index] = np.float32(0) if x < _NEGLIGIBLE else power
    for key in range(len(keys)):
        for query in range(count):
            total[query] += weights[key, query]
    for key in range(len(keys)):
        for query in range(count):
            weights[key, query] /= total[query]
    return weights


@jit()
def _hidden_from(hidden: Array, first: int) -> Array:
    return transposed(hidden if len(hidden) == 1 else hidden[first : first + _QUERIES])


@jit()
def forward(queries: Array, keys: Array, values: Array, hidden: Array) -> Array:
    """[B, H, queries, W / H]."""
    result = np.empty_like(queries)
    for item in range(len(queries)):
        for first in range(0, queries.shape[2], _QUERIES):
            own_hidden = _hidden_from(hidden[item], first)
            for head in range(queries.shape[1]):
                own = queries[item, head][first : first + _QUERIES]
                weights = _weights(own, keys[item, head], own_hidden)
                _put(
                    result[item, head][first:],
                    product(weights, True, values[item, head], False),
                    False,
                )
    return result


@jit()
def _put(into: Array, values: Array, keeps: bool) -> None:
    flat, new = into.reshape(-1), values.reshape(-1)
    for index in range(len(new)):
        flat[index] = flat[index] + new[index] if keeps else new[index]


@jit()
def backward(
    slope: Array, queries: Array, keys: Array, values: Array, hidden: Array
) -> tuple[Array, Array, Array]:
    """The loss's slopes by the queries, keys and values, from that by `forward`'s result."""
    by_queries, by_keys, by_values = (
        np.empty_like(queries),
        np.zeros_like(keys),
        np.zeros_like(keys),
    )
    scale = np.float32(keys.shape[3] ** -0.5)
    for item in range(len(queries)):
        for first in range(0, queries.shape[2], _QUERIES):
            own_hidden, stop = _hidden_from(hidden[item], first), first + _QUERIES
            for head in range(queries.shape[1]):
                own, given = queries[item, head][first:stop], slope[item, head][first:stop]
                weights = _weights(own, keys[item, head], own_hidden)
                by_scores = product(values[item, head], False, transposed(given), False)
                mean = np.zeros(len(own), np.float32)
                for key in range(len(weights)):
                    for query in range(len(own)):
                        mean[query] += weights[key, query] * by_scores[key, query]
                for key in range(len(weights)):
                    for query in range(len(own)):
                        above = by_scores[key, query] - mean[query]
                        by_scores[key, query] = scale * weights[key, query] * above
                _put(
                    by_queries[item, head][first:],
                    product(by_scores, True, keys[item, head], False),
                    False,
                )
                _put(by_keys[item, head], product(by_scores, False, own, False), True)
                _put(by_values[item, head], product(weights, False, given, False), True)
    return by_queries, by_keys, by_values
