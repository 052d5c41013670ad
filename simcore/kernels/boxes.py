"""Skipping chunks of a design whose bounding boxes are out of reach. It pays where near rows share chunks."""

import numpy as np

from simcore.kernels.jit import Array, helper, inlined
from simcore.kernels.selection import FAR
from simcore.kernels.vector import NARROW_LANES, Vector, fma, get, load, maximum, put, splat

SHELF = 16  # chunks that share an outer box


@helper
def measure_boxes(rows: Array, n_rows: int, dim: int, size: int, boxes: Array) -> None:
    """boxes[box] = two rows, the lows and the highs of each run of `size` rows. So boxes can be boxed in turn."""
    for box in range((n_rows + size - 1) // size):
        for k in range(dim):
            low, high = FAR, -FAR
            for j in range(box * size, min((box + 1) * size, n_rows)):
                low, high = min(low, get(rows, j * dim + k)), max(high, get(rows, j * dim + k))
            put(boxes, 2 * box * dim + k, low)
            put(boxes, (2 * box + 1) * dim + k, high)


@inlined
def distance_to(boxes: Array, box: int, dim: int, panel: Array, at: int) -> Vector:
    """Squared, from a panel of −2q. No row in the box is nearer, under any of the metric's adjustments."""
    result = zero = splat(np.float32(0))
    for k in range(dim):
        query = load(panel, at + k * NARROW_LANES) * splat(np.float32(-0.5))
        low, high = splat(get(boxes, 2 * box * dim + k)), splat(get(boxes, (2 * box + 1) * dim + k))
        gap = maximum(maximum(low - query, query - high), zero)
        result = fma(gap, gap, result)
    return result
