"""Class means and scatter matrices of weighted samples, many at a time."""

import numpy as np

from simcore.kernels.jit import Bool2, Int1, Real2, Real3, Real4, kernel
from simcore.kernels.tile import round_up
from simcore.kernels.vector import LANES, aligned, fma, get, load, put, splat, store, total

CHUNK = 256


@kernel
def class_moments(points: Real2, bounds: Int1, weights: Real2, full: bool, means: Real3, scatter: Real4) -> None:
    """Rows are sorted by class. scatter[fit, class] is d × d if `full`, else one row: the diagonal.

    A feature that is constant in a class gets a scatter of exactly zero. The outputs start as zeros.
    """
    dim = points.shape[1]
    pitch = CHUNK + LANES
    centred, weighted = aligned(dim * pitch, np.float64), aligned(pitch, np.float64)
    own_weights, members = aligned(len(points) + LANES, np.float64), np.empty(len(points), np.int64)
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
            store(own_weights, n_rows, splat(0.0))
            mean, origin = means[fit, c], members[0] * dim
            for i in range(n_rows):
                at, weight = get(members, i) * dim, get(own_weights, i)
                for k in range(dim):
                    put(mean, k, get(mean, k) + weight * (get(points, at + k) - get(points, origin + k)))
            for k in range(dim):
                mean[k] = get(points, origin + k) + mean[k] / count

            for first in range(0, n_rows, CHUNK):
                real = min(CHUNK, n_rows - first)
                for i in range(real):
                    at = get(members, first + i) * dim
                    for k in range(dim):
                        put(centred, k * pitch + i, get(points, at + k) - get(mean, k))
                for k in range(dim):
                    store(centred, k * pitch + real, splat(0.0))
                padded = round_up(real, LANES)
                for j in range(dim):
                    for i in range(0, padded, LANES):
                        store(weighted, i, load(centred, j * pitch + i) * load(own_weights, first + i))
                    for k in range(0 if full else j, j + 1):
                        part = splat(0.0)
                        for i in range(0, padded, LANES):
                            part = fma(load(weighted, i), load(centred, k * pitch + i), part)
                        row = j if full else 0
                        scatter[fit, c, row, k] += total(part)
                        if full:
                            scatter[fit, c, k, j] = scatter[fit, c, j, k]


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
