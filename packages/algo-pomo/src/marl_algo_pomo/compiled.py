"""`AttentionModel.logits` and then `decoding.draw`, in one compiled pass and without gradients.

Sixteen rollouts are decoded at a time, one in each lane of a vector.
"""

import numpy as np

from marl_algo_common.kernels import (
    LANES,
    LOG2_E,
    attention_weights,
    copy,
    exp2,
    filled,
    load,
    matrix,
    maximum,
    multiply,
    over_keys,
    softmax,
    spread,
    store,
)
from marl_algo_pomo.networks import HIDDEN
from marl_algo_pomo.problems import LENGTH_LEFT, POSITION, ROOM
from marl_core import Array, jit

_SATURATED = 80  # a sigmoid is 0 at minus this, and its exponential still finite


@jit()
def _look_up(block: Array, table: Array, at: Array) -> None:
    """Give each lane the row of `table` for the node where its rollout stands."""
    for lane in range(LANES):
        first = at[lane] * len(block)
        for row in range(len(block)):
            copy(block, row * LANES + lane, table, first + row)


@jit()
def _add_vehicle(asked: Array, weight: Array, vehicle: Array) -> None:
    room, length_left = load(vehicle, 0), load(vehicle, LANES)
    for row in range(len(asked)):
        term = spread(weight, 2 * row) * room + spread(weight, 2 * row + 1) * length_left
        store(asked, row * LANES, load(asked, row * LANES) + term)


@jit()
def _clip(scores: Array, clip: float, nearness: Array) -> None:
    for place in range(0, scores.size, LANES):
        odds = exp2(maximum(filled(-_SATURATED), load(scores, place)) * filled(-LOG2_E))
        store(scores, place, filled(2 * clip) / (filled(1) + odds) + load(nearness, place))


@jit()
def _inverse_cdf(probabilities: Array, lane: int, uniform: float) -> int:
    """Never an action of no weight, even where rounding leaves the sum short."""
    left, pick = 1.0 - uniform, 0
    for action in range(len(probabilities)):
        share = probabilities[action, lane]
        left, pick = left - share, action if share > 0 else pick
        if left <= 0:
            break
    return pick


@jit()
def draw_actions(
    encoding: tuple[Array, Array, Array, Array, Array],
    vehicle_weight: Array,
    clip: float,
    table: tuple[Array, Array, Array],
    uniform: Array,
    actions: Array,
) -> None:
    """Set the action of each row that chooses. `table` is the features, mask and `choosing`."""
    (queries, keys, values, pointers, nearness), (features, mask, choosing) = encoding, table
    groups, heads, nodes, size = keys.shape
    width, rollouts = heads * size, len(actions) // groups
    asked, seen, vehicle = matrix(width, LANES), matrix(width, LANES), matrix(2, LANES)
    scores, illegal, near = matrix(nodes, LANES), matrix(nodes, LANES), matrix(nodes, LANES)
    at = np.empty(LANES, np.intp)
    if mask.shape[1] < nodes or features.shape[1] <= LENGTH_LEFT:
        raise IndexError("pomo needs an action for each node, and a vehicle's features.")
    for group in range(groups):
        own = group * rollouts + np.flatnonzero(choosing[group * rollouts :][:rollouts])
        for first in range(0, len(own), LANES):
            rows = own[first : first + LANES]
            for lane in range(LANES):
                row = rows[min(lane, len(rows) - 1)]
                at[lane] = features[row, POSITION]
                vehicle[0, lane], vehicle[1, lane] = features[row, ROOM], features[row, LENGTH_LEFT]
                if not 0 <= at[lane] < nodes:
                    raise IndexError("A rollout stands at a node that its instance doesn't have.")
                for node in range(nodes):
                    illegal[node, lane] = np.float32(HIDDEN) * np.float32(not mask[row, node])
            _look_up(asked, queries[group], at)
            _add_vehicle(asked, vehicle_weight, vehicle)
            for head in range(heads):
                start, part = (
                    (group * heads + head) * nodes * size,
                    slice(head * size, (head + 1) * size),
                )
                attention_weights(scores, keys, start, asked[part], illegal)
                over_keys(seen[part], values, start, scores)
            flipped = pointers, group * width * nodes, 1
            multiply((scores, 0, LANES), flipped, nodes, (seen, 0, LANES), nodes, width)
            _look_up(near, nearness[group], at)
            _clip(scores, clip, near)
            softmax(scores, 1.0, illegal)
            for lane, row in enumerate(rows):
                actions[row] = _inverse_cdf(scores, lane, uniform[row])
