"""A binary tree of bounding boxes over runs of rows. It pays where rows that lie near each other come together.

Node 1 is the root, and node i has the children 2i and 2i + 1. A box is two rows: the lows and the highs.
"""

import numpy as np

from simcore.kernels.jit import Array, helper, inlined
from simcore.kernels.selection import FAR
from simcore.kernels.tile import TILE_ROWS
from simcore.kernels.vector import NARROW_LANES, Vector, fma, get, load, maximum, put, splat

LEAF = 8 * TILE_ROWS


@helper
def measure_boxes(rows: Array, n_rows: int, dim: int, boxes: Array) -> None:
    """The second half of the nodes are the leaves. Those past the last row are empty, and infinitely far."""
    n_leaves = len(boxes) // 2
    for node in range(len(boxes) - 1, 0, -1):
        if node >= n_leaves:
            first = (node - n_leaves) * LEAF * dim
            end = min(first + LEAF * dim, n_rows * dim)
            for k in range(dim):
                low, high, at = FAR, -FAR, first + k
                while at < end:
                    low, high, at = min(low, get(rows, at)), max(high, get(rows, at)), at + dim
                put(boxes, 2 * node * dim + k, low)
                put(boxes, (2 * node + 1) * dim + k, high)
        else:
            for k in range(dim):
                boxes[node, 0, k] = min(boxes[2 * node, 0, k], boxes[2 * node + 1, 0, k])
                boxes[node, 1, k] = max(boxes[2 * node, 1, k], boxes[2 * node + 1, 1, k])


@inlined
def distance_to(boxes: Array, node: int, dim: int, panel: Array) -> Vector:
    """Squared, from a panel of −2q. No row in the box is nearer, under any of the metric's adjustments."""
    result = zero = splat(np.float32(0))
    for k in range(dim):
        query = load(panel, k * NARROW_LANES) * splat(np.float32(-0.5))
        low, high = splat(get(boxes, 2 * node * dim + k)), splat(get(boxes, (2 * node + 1) * dim + k))
        gap = maximum(maximum(low - query, query - high), zero)
        result = fma(gap, gap, result)
    return result
