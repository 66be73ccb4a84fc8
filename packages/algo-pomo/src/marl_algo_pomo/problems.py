"""A routing environment's table, as the network reads it.

`shared["nodes"]` has a row for each action, with the columns below; padding is all zeros. A
table's row holds the action that it stands at, its shares of capacity and of route length left,
and which repeat of its start it is. Every copy has as many rows, grouped by repeat.
"""

import numpy as np

from marl_core import Array

X, Y, DEMAND, IS_DEPOT, IS_CUSTOMER, IS_REGRET = NODE_COLUMNS = range(6)
POSITION, ROOM, LENGTH_LEFT, REPEAT = FEATURES = range(4)
SYMMETRIES = 8


def symmetric_views(nodes: Array, views: int) -> Array:
    """[instances × views, nodes, columns]. A view's bits mirror x, mirror y, and swap the two."""
    seen = nodes[:, None].repeat(views, axis=1)
    view = np.arange(views) % SYMMETRIES
    x, y = (
        np.where(view[:, None] & bit, 1 - seen[..., axis], seen[..., axis])
        for bit, axis in ((1, X), (2, Y))
    )
    swap = view[:, None] & 4
    seen[..., X], seen[..., Y] = np.where(swap, y, x), np.where(swap, x, y)
    return seen.reshape(-1, *nodes.shape[1:])
