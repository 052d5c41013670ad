"""Ordering points so that those which lie near each other come together."""

import math

import numpy as np

from simcore.kernels.jit import Array


def tiled_order(points: Array, leaf: int, halving: bool) -> Array:
    """Each run of `leaf` points fills a small box, since runs are sorted along their widest axis and cut again.

    `halving` makes runs of 2, 4, … leaves compact too, as in a k-d tree. Otherwise there is one sort for each axis.
    """
    (n, dim), spreads = points.shape, points[:: len(points) // 256 + 1].std(axis=0)
    leaves, order = -(-n // leaf), np.arange(n)
    levels = (leaves - 1).bit_length() if halving else dim
    leaves = 2**levels if halving else leaves
    for remaining in range(levels, 0, -1):
        size, axis = leaves * leaf, spreads.argmax()
        keys = np.full(-(-n // size) * size, np.inf)
        keys[:n] = points[:, axis].take(order)
        order = order.take(
            (keys.reshape(-1, size).argsort(axis=1) + np.arange(0, len(keys), size)[:, None]).ravel()[:n]
        )
        smaller = leaves // 2 if halving else math.ceil(leaves ** (1 - 1 / remaining))
        leaves, spreads[axis] = smaller, spreads[axis] * smaller / leaves
    return order
