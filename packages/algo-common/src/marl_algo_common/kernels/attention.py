"""Multi-head attention, forward and backward, in blocks whose weights never leave the cache.

Queries are [B, count, H, D] and keys and values [B, H, N, D], where D is a multiple of 16.
"""

import numpy as np

from marl_algo_common.kernels.blocks import (
    Place,
    attention_weights,
    for_each_key,
    gather,
    multiply,
    over_keys,
    scatter,
)
from marl_algo_common.kernels.lanes import filled, load, matrix, store
from marl_algo_common.layers.arithmetic import LANES
from marl_core import Array, jit


@jit()
def _over_queries(table: Array, start: int, block: Array, rows: Place, count: int) -> None:
    """Add a block [N, count] times `rows`, [count, D], to the matrix at `start` in `table`."""
    size = table.shape[3]
    for column in range(0, size, LANES):
        own = rows[0], rows[1] + column, rows[2]
        multiply((table, start + column, size), (block, 0, LANES), 1, own, len(block), count, True)


@jit()
def _through_softmax(slopes: Array, scale: float, weights: Array) -> None:
    """Turn the slopes by the weights into those by the scores."""
    mean = filled(0)
    for place in range(0, slopes.size, LANES):
        mean += load(weights, place) * load(slopes, place)
    for place in range(0, slopes.size, LANES):
        store(slopes, place, filled(scale) * load(weights, place) * (load(slopes, place) - mean))


@jit()
def _gather_bias(block: Array, bias: Array, item: int, first: int, count: int) -> None:
    rows, nodes = bias.shape[1:]
    start = (item * rows + min(first, rows - 1)) * nodes
    gather(block, (bias, start, nodes), min(count, rows))


@jit()
def _starts(queries: Array, keys: Array, item: int, query: int, head: int) -> tuple[int, int]:
    """Where that query starts for that head, and where the head's keys and values do."""
    (_, total, heads, size), nodes = queries.shape, keys.shape[2]
    return ((item * total + query) * heads + head) * size, (item * heads + head) * nodes * size


@jit()
def forward(queries: Array, keys: Array, values: Array, bias: Array) -> Array:
    """What each query sees, in the queries' shape."""
    (items, total, heads, size), nodes = queries.shape, keys.shape[2]
    result = np.empty_like(queries)
    block, weights, added = matrix(size, LANES), matrix(nodes, LANES), matrix(nodes, LANES)
    for item in range(items):
        for first in range(0, total, LANES):
            count = min(total - first, LANES)
            _gather_bias(added, bias, item, first, count)
            for head in range(heads):
                at, start = _starts(queries, keys, item, first, head)
                gather(block, (queries, at, heads * size), count)
                attention_weights(weights, keys, start, block, added)
                over_keys(block, values, start, weights)
                scatter((result, at, heads * size), block, count)
    return result


@jit()
def backward(
    slope: Array, queries: Array, keys: Array, values: Array, bias: Array
) -> tuple[Array, Array, Array]:
    """The loss's slopes by the queries, keys and values, from that by `forward`'s result."""
    (items, total, heads, size), nodes = queries.shape, keys.shape[2]
    by_queries, scale = np.empty_like(queries), size**-0.5
    by_keys, by_values, by_scores = np.zeros_like(keys), np.zeros_like(keys), matrix(nodes, LANES)
    block, weights, added = matrix(size, LANES), matrix(nodes, LANES), matrix(nodes, LANES)
    for item in range(items):
        for first in range(0, total, LANES):
            count = min(total - first, LANES)
            _gather_bias(added, bias, item, first, count)
            for head in range(heads):
                at, start = _starts(queries, keys, item, first, head)
                asked, given = (queries, at, heads * size), (slope, at, heads * size)
                gather(block, asked, count)
                attention_weights(weights, keys, start, block, added)
                _over_queries(by_values, start, weights, given, count)
                gather(block, given, count)
                for_each_key(by_scores, values, start, block)
                _through_softmax(by_scores, scale, weights)
                _over_queries(by_keys, start, by_scores, asked, count)
                over_keys(block, keys, start, by_scores)
                scatter((by_queries, at, heads * size), block, count)
    return by_queries, by_keys, by_values
