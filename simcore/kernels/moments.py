"""Class means and scatter matrices of weighted samples, many at a time."""

import numpy as np

from simcore.kernels.jit import Bool2, Int1, Real2, Real3, Real4, kernel
from simcore.kernels.tile import TILE_ROWS, products, round_up
from simcore.kernels.vector import LANES, aligned, fma, get, load_first, put, splat, store, store_first

CHUNK = 64


@kernel
def class_moments(points: Real2, bounds: Int1, weights: Real2, full: bool, means: Real3, scatter: Real4) -> None:
    """Rows are sorted by class. scatter[fit, class] is d × d if `full`, else one row: the diagonal.

    A feature that is constant in a class gets a scatter of exactly zero. The outputs start as zeros.
    """
    dim = points.shape[1]
    padded = round_up(dim, LANES)
    centred, weighted = aligned(CHUNK * padded, np.float64), aligned((CHUNK + 1) * padded, np.float64)
    own_weights, members = np.empty(len(points) + 1), np.empty(len(points) + 1, np.int64)
    for fit in range(len(weights)):
        for c in range(len(bounds) - 1):
            n_rows, count = 0, 0.0
            for i in range(bounds[c], bounds[c + 1]):
                put(members, n_rows, i)
                put(own_weights, n_rows, weights[fit, i])
                count += weights[fit, i]
                n_rows += weights[fit, i] > 0
            if n_rows == 0:
                continue
            mean, own = means[fit, c], scatter[fit, c]
            for j in range(0, dim, LANES):
                origin, shift = load_first(points, members[0] * dim + j, dim - j), splat(0.0)
                for i in range(n_rows):
                    gap = load_first(points, get(members, i) * dim + j, dim - j) - origin
                    shift = fma(gap, splat(get(own_weights, i)), shift)
                store_first(mean, j, origin + shift / splat(count), dim - j)

            for first in range(0, n_rows, CHUNK):
                real = min(CHUNK, n_rows - first)
                for j in range(0, dim, LANES):
                    centre, squares = load_first(mean, j, dim - j), load_first(own, j, dim - j)
                    for i in range(real):
                        gap = load_first(points, get(members, first + i) * dim + j, dim - j) - centre
                        pull = gap * splat(get(own_weights, first + i))
                        store(centred, j * CHUNK + i * LANES, gap)
                        store(weighted, i * padded + j, pull)
                        squares = fma(gap, pull, squares)
                    if not full:
                        store_first(own, j, squares, dim - j)
                for j in range(0, dim if full else 0, LANES):
                    for k in range(j, dim, TILE_ROWS):
                        block = products(weighted, k, 1, real, centred, j * CHUNK, splat(0.0), padded)
                        for r in range(TILE_ROWS):
                            if k + r < dim:
                                at = (k + r) * dim + j
                                store_first(own, at, load_first(own, at, dim - j) + block[r], dim - j)
            for j in range(dim if full else 0):
                for k in range(j):
                    own[k, j] = own[j, k]


@kernel
def varying_features(points: Real2, groups: Int1, weights: Real2, varies: Bool2, decisive: Bool2) -> None:
    """Mark the features that vary in each fit, and the groups without which one of those would not."""
    n_rows, dim = points.shape
    for fit in range(len(weights)):
        first = second = -1  # rows of two different groups
        for i in range(n_rows):
            if weights[fit, i] > 0 and first < 0:
                first = i
            elif weights[fit, i] > 0 and groups[i] != groups[first]:
                second = i
                break
        for k in range(dim):
            # If the rows outside one group are equal, one of those two rows is among them.
            for witness in (first, second):
                dissenter, several = -1, witness < 0
                for i in range(n_rows):
                    if several:
                        break
                    if weights[fit, i] > 0 and points[i, k] != points[witness, k]:
                        several = dissenter >= 0 and groups[i] != dissenter
                        dissenter = groups[i]
                if dissenter >= 0:
                    varies[fit, k] = True
                    decisive[fit, dissenter] |= not several
