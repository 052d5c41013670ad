"""Points in the coordinates in which a metric is Euclidean, and their lengths there."""

import numpy as np

from simcore.kernels.distances.blocks import pack
from simcore.kernels.jit import Array, Int1, Real2, Real3, Real4, inlined, kernel, read_span
from simcore.kernels.linear_algebra.passes import repeat_row
from simcore.kernels.vectors import (
    LANES,
    TILE_ROWS,
    aligned,
    fma,
    get,
    load,
    load_first,
    round_up,
    splat,
    store,
    store_first,
    tile_products,
    total,
    where_equal,
)

RUN_NUMBERS = 400


@kernel
def whiten(points: Real3, centres: Real2, whiteners: Real3, out: Real3) -> None:
    """out[fit, point, axis] = (points[fit or 1, point] − centres[fit]) @ whiteners[fit, feature, axis].

    Fewer sets of points than fits are used in turn. A whitener of one row is a diagonal.
    Equal points give equal results, wherever they stand.
    """
    n_fits, n_points, dim = out.shape
    size = n_points * dim
    is_diagonal = whiteners.shape[1] == 1
    # A run of points is centred as one flat stretch, so that short rows fill whole vectors.
    run = min(max(RUN_NUMBERS // (TILE_ROWS * dim), 1), n_points // (4 * TILE_ROWS) + 1) * TILE_ROWS
    centred = np.zeros(run * dim + LANES)
    repeated_centres = np.zeros(run * dim + LANES)
    repeated_scales = np.zeros(run * dim + LANES)
    padded = round_up(dim, LANES)
    panels = aligned(whiteners.shape[1] * padded, np.float64)  # the whitener, as [vector of axes, feature, lane]
    depths = np.zeros(padded // LANES, np.int64)  # the features that each vector of axes needs
    for fit in range(n_fits):
        fit_points = points[fit % len(points)]
        whitener = whiteners[fit]
        white = out[fit]
        repeat_row(centres[fit], run, repeated_centres)
        if is_diagonal:
            repeat_row(whitener[0], run, repeated_scales)
        else:
            for j in range(0, dim, LANES):
                depths[j // LANES] = 0
                for k in range(dim):
                    factors = load_first(whitener, k * dim + j, dim - j)
                    store(panels, j * dim + k * LANES, factors)
                    if total(where_equal(factors, splat(0.0), splat(0.0), splat(1.0))):
                        depths[j // LANES] = k + 1
        for start in range(0, size, run * dim):
            length = min(run * dim, size - start)
            for i in range(0, length, LANES):
                gap = load_first(fit_points, start + i, length - i) - load(repeated_centres, i)
                if is_diagonal:
                    store_first(white, start + i, gap * load(repeated_scales, i), length - i)
                else:
                    store(centred, i, gap)
            if is_diagonal:
                continue
            for first in range(0, length, TILE_ROWS * dim):
                # A point's last vector runs over into the next points, so it is written before they are.
                for j in range(padded - LANES, -1, -LANES):
                    tile = tile_products(centred, first, dim, get(depths, j // LANES), panels, j * dim, splat(0.0))
                    for r in range(TILE_ROWS):  # a fixed count keeps the tile in registers
                        at = start + first + r * dim + j
                        if at < size:
                            store_first(white, at, tile[r], size - at)


@inlined
def _transpose(whiteners: Array, transposed: Array, extents: Array) -> None:
    """transposed[matrix, axis, feature], and extents[matrix, axis, 2]: the features that a tile from there needs."""
    n_matrices, dim, _ = whiteners.shape
    for m in range(n_matrices):
        for tile_start in range(0, dim, TILE_ROWS):
            first = dim
            end = 0
            for axis in range(tile_start, min(tile_start + TILE_ROWS, dim)):
                for k in range(dim):
                    transposed[m, axis, k] = get(whiteners, (m * dim + k) * dim + axis)
                    if transposed[m, axis, k] != 0:  # the zeros of a triangle or a diagonal are skipped
                        first = min(first, k)
                        end = max(end, k + 1)
            extents[m, tile_start, 0] = min(first, end)
            extents[m, tile_start, 1] = end


@kernel
def squared_lengths(points: Real3, centres: Real3, whiteners: Real4, span: Int1, out: Real3) -> None:
    """out[class, fit, query] = |(points[fit or 1, query] − centres[fit, class]) @ whiteners[fit, class or 1]|²."""
    first_fit, end_fit, first_query, end_query = read_span(span)
    n_classes, n_fits, n_queries = out.shape
    _, n_matrices, dim, _ = whiteners.shape
    n_axes = round_up(dim, TILE_ROWS)
    transposed = np.zeros((n_matrices, n_axes, dim))
    extents = np.zeros((n_matrices, n_axes, 2), np.int64)
    # Under one matrix, points are whitened once, about the first centre. These are the other centres from there.
    white_centres = np.zeros((n_classes, n_axes))
    packed_once = len(points) == 1 and end_fit - first_fit > 1
    panels = aligned(dim * (round_up(end_query - first_query, LANES) if packed_once else LANES), np.float64)
    centred = aligned(dim * LANES, np.float64)
    white = aligned(n_axes * LANES, np.float64)
    for fit in range(first_fit, end_fit):
        fit_points = points[fit if len(points) > 1 else 0]
        _transpose(whiteners[fit], transposed, extents)
        for c in range(n_matrices, n_classes):
            for axis in range(dim):
                white_centres[c, axis] = 0.0
                for k in range(dim):
                    white_centres[c, axis] += transposed[0, axis, k] * (centres[fit, c, k] - centres[fit, 0, k])
        for start in range(first_query, end_query, LANES):
            at = (start - first_query) * dim if packed_once else 0
            if fit == first_fit or not packed_once:
                pack(fit_points, start, end_query - 1, 1.0, panels, at)
            for c in range(n_classes):
                even = odd = splat(0.0)  # two chains of additions at once
                if c < n_matrices:
                    for k in range(dim):
                        centre = splat(get(centres, (fit * n_classes + c) * dim + k))
                        store(centred, k * LANES, load(panels, at + k * LANES) - centre)
                    for axis in range(0, dim, TILE_ROWS):
                        row = c * n_axes + axis
                        k = get(extents, 2 * row)
                        depth = get(extents, 2 * row + 1) - k
                        tile = tile_products(transposed, row * dim + k, dim, depth, centred, k * LANES, splat(0.0))
                        for r in range(TILE_ROWS):
                            even, odd = odd, fma(tile[r], tile[r], even)
                            if n_matrices < n_classes:
                                store(white, (axis + r) * LANES, tile[r])
                else:
                    for axis in range(dim):
                        gap = load(white, axis * LANES) - splat(get(white_centres, c * n_axes + axis))
                        even, odd = odd, fma(gap, gap, even)
                store_first(out, (c * n_fits + fit) * n_queries + start, even + odd, end_query - start)
