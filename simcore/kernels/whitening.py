"""From scatter matrices to coordinates in which a metric is Euclidean."""

import math

import numpy as np

from simcore.kernels import tile
from simcore.kernels.jit import Array, Bool1, Bool2, Int1, Real2, Real3, Real4, helper, kernel
from simcore.kernels.tile import TILE_ROWS
from simcore.kernels.vector import LANES, aligned, fma, get, load, load_first, put, splat, store, store_first

SINGULAR = 1e-10  # a correlation eigenvalue below this
REGULARISATION = 0.1


@helper
def _cholesky(matrix: Array, dim: int, shift: float, lower: Array) -> bool:
    """Factor matrix − shift × diag(matrix). That succeeds only if every correlation eigenvalue exceeds the shift."""
    for j in range(dim):
        for k in range(j + 1):
            rest = matrix[j, k] * (1 - shift if j == k else 1.0)
            for i in range(k):
                rest -= get(lower, j * lower.shape[1] + i) * get(lower, k * lower.shape[1] + i)
            if k < j:
                lower[j, k] = rest / lower[k, k]
            elif rest > 0:
                lower[j, j] = math.sqrt(rest)
            else:
                return False
    return True


@helper
def _invert(lower: Array, dim: int, matrix: Array, inverse: Array) -> float:
    """Invert the factor, and return a lower bound on the correlation eigenvalues: 1 / trace of the inverse."""
    trace = 0.0
    for j in range(dim):
        for k in range(j + 1):
            inverse[j, k] = 1.0 if j == k else 0.0
        for i in range(j):
            factor = lower[j, i]
            for k in range(i + 1):
                at = j * inverse.shape[1] + k
                put(inverse, at, get(inverse, at) - factor * get(inverse, i * inverse.shape[1] + k))
        reciprocal = 1 / lower[j, j]
        for k in range(j + 1):
            inverse[j, k] *= reciprocal
            trace += inverse[j, k] * inverse[j, k] * matrix[k, k]
    return 1 / trace


@kernel
def factorise(
    scatter: Real4,
    divisors: Real2,
    variances: Real2,
    stand_ins: Real2,
    varies: Bool2,
    shrinkage: float,
    whiteners: Real4,
    log_dets: Real2,
    margins: Real2,
    regularised: Bool1,
) -> None:
    """Factor each covariance, scatter / divisor, over the features that vary.

    Shrinkage moves towards the pooled variances, and a singular matrix towards the stand-ins, which are the same
    with total variances in place of zeros. (x − centre) @ whitener is white, with
    the kept features first. A margin is a lower bound on the correlation eigenvalues. The outputs start as zeros.
    """
    n_fits, n_matrices, n_features, _ = scatter.shape
    kept = np.empty(n_features, np.int64)
    shape = (n_features, n_features)
    matrix, lower, inverse = np.empty(shape), np.empty(shape), np.empty(shape)
    for fit in range(n_fits):
        dim = 0
        for k in range(n_features):
            if varies[fit, k]:
                kept[dim] = k
                dim += 1
        for m in range(n_matrices):
            factor = (1 - shrinkage) / divisors[fit, m] if divisors[fit, m] > 0 else 0.0
            for j in range(dim):
                for k in range(j + 1):
                    matrix[j, k] = factor * scatter[fit, m, kept[j], kept[k]]
                matrix[j, j] += shrinkage * variances[fit, kept[j]]
            sound = _cholesky(matrix, dim, 0.0, lower)
            if sound:
                margins[fit, m] = _invert(lower, dim, matrix, inverse)
                if not margins[fit, m] > 2 * SINGULAR:
                    sound = _cholesky(matrix, dim, SINGULAR, lower) and _cholesky(matrix, dim, 0.0, lower)
            if not sound:
                regularised[fit] = True
                for j in range(dim):
                    for k in range(j + 1):
                        matrix[j, k] *= 1 - REGULARISATION
                    matrix[j, j] += REGULARISATION * stand_ins[fit, kept[j]]
                _cholesky(matrix, dim, 0.0, lower)
                _invert(lower, dim, matrix, inverse)
            for j in range(dim):
                log_dets[fit, m] += 2 * math.log(lower[j, j])
                for k in range(j + 1):
                    whiteners[fit, m, kept[k], j] = inverse[j, k]


@kernel
def whiten(points: Real3, centres: Real2, whiteners: Real3, out: Real3) -> None:
    """out[fit] = (points[fit] − centre) @ whitener. One set of points may serve all fits.

    A whitener of one row is a diagonal. Equal points give equal results, wherever they stand.
    """
    n_points, dim = points.shape[1], points.shape[2]
    padded, size = tile.round_up(dim, LANES), n_points * dim
    centred, panels = np.zeros(TILE_ROWS * padded), aligned(dim * padded, np.float64)
    for fit in range(len(out)):
        own, centre, whitener, result = points[fit if len(points) > 1 else 0], centres[fit], whiteners[fit], out[fit]
        for j in range(0, dim, LANES):
            for k in range(len(whitener)):
                store(panels, j * dim + k * LANES, load_first(whitener, k * dim + j, dim - j))
        for first in range(0, n_points, TILE_ROWS):
            real = min(TILE_ROWS, n_points - first)
            for j in range(0, dim, LANES):
                for r in range(real):
                    gap = load_first(own, (first + r) * dim + j, dim - j) - load_first(centre, j, dim - j)
                    store(centred, r * padded + j, gap)
            # A row's last vector runs over into the next rows, so it is written before they are.
            for j in range(padded - LANES, -1, -LANES):
                if len(whitener) == 1:
                    for r in range(real):
                        at = (first + r) * dim + j
                        store_first(result, at, load(centred, r * padded + j) * load(panels, j * dim), size - at)
                    continue
                block = tile.products(centred, 0, padded, dim, panels, j * dim, splat(0.0))
                for r in range(TILE_ROWS):
                    if r < real:
                        store_first(result, (first + r) * dim + j, block[r], size - (first + r) * dim - j)


@kernel
def squared_lengths(points: Real3, centres: Real3, whiteners: Real4, span: Int1, out: Real3) -> None:
    """out[class, fit, query] = |(point − centre[fit, class]) @ whitener|², with a whitener per class or one for all."""
    n_classes, dim = centres.shape[1], points.shape[2]
    depth = tile.round_up(dim, TILE_ROWS)
    rows, reach = np.zeros((whiteners.shape[1], depth, dim)), np.zeros((whiteners.shape[1], depth), np.int64)
    reused = len(points) == 1 and span[1] - span[0] > 1  # then the points are packed once, for all the fits
    panels = aligned(dim * (tile.round_up(span[3] - span[2], LANES) if reused else LANES), np.float64)
    centred = aligned(dim * LANES, np.float64)
    white, shifts = aligned(depth * LANES, np.float64), np.zeros((n_classes, depth))
    shared = whiteners.shape[1] == 1
    for fit in range(span[0], span[1]):
        own = points[fit if len(points) > 1 else 0]
        for m in range(len(rows)):
            for j in range(dim):
                reach[m, j] = 0
                for k in range(dim):
                    rows[m, j, k] = get(whiteners, ((fit * len(rows) + m) * dim + k) * dim + j)
                    if rows[m, j, k] != 0:  # the triangle of zeros is skipped
                        reach[m, j - j % TILE_ROWS] = max(reach[m, j - j % TILE_ROWS], k + 1)
        for c in range(1, n_classes if shared else 0):
            for j in range(dim):
                shifts[c, j] = 0.0
                for k in range(dim):
                    shifts[c, j] += rows[0, j, k] * (centres[fit, c, k] - centres[fit, 0, k])
        for start in range(span[2], span[3], LANES):
            at = (start - span[2]) * dim if reused else 0
            if fit == span[0] or not reused:
                tile.pack(own, start, span[3] - 1, dim, 1.0, panels, at)
            for c in range(n_classes):
                if c < len(rows):
                    for k in range(dim):
                        store(
                            centred,
                            k * LANES,
                            load(panels, at + k * LANES) - splat(get(centres, (fit * n_classes + c) * dim + k)),
                        )
                    for j in range(0, dim, TILE_ROWS):
                        block = tile.products(
                            rows, (c * depth + j) * dim, dim, get(reach, c * depth + j), centred, 0, splat(0.0)
                        )
                        for r in range(TILE_ROWS):
                            store(white, (j + r) * LANES, block[r])
                length = splat(0.0)
                for j in range(dim):
                    gap = load(white, j * LANES) - splat(get(shifts, c * depth + j))
                    length = fma(gap, gap, length)
                store_first(out, (c * out.shape[1] + fit) * out.shape[2] + start, length, span[3] - start)
