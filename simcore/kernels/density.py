"""Kernel sums: one distance pass serves a whole ladder of sizes, or a whole set of resamples."""

import math

import numpy as np

from simcore.kernels import tile
from simcore.kernels.exponentials import exp2, log
from simcore.kernels.jit import Array, Int1, Real1, Real2, Real3, Real4, helper, inlined, kernel
from simcore.kernels.tile import TILE_ROWS, round_up
from simcore.kernels.vector import (
    LANES,
    Vector,
    aligned,
    fma,
    get,
    lanes_at_most,
    load,
    minimum,
    splat,
    store,
    store_first,
    where_at_most,
)

SMOOTH, BALL, CUBE = 0, 1, 2
FAR = 1e300
ROW_STEP = 2 * TILE_ROWS  # whole tiles, and whole steps of the four-row sum
CHUNK = 20 * ROW_STEP  # its distances stay in the first-level cache
BLOCKS = 16  # blocks of queries that share each chunk of the design while it is in cache
# Dot products err by about 1e-16 |q|² in the distance. Past this exponent that nears the tie tolerance.
DOT_LIMIT = 2e4
EDGE = 1 + 2e-9  # a point on the edge of a ball or cube, to rounding, is inside
# Smaller sums are made of clamped terms. Only a resample that lacks the nearest point can give one.
SMALLEST_SUM = 1e-130
TINY = 2.0**-500


@inlined
def _reshape(block: Array, count: int, real: int, unit: float, power: float) -> Vector:
    """Apply the kernel's shape, put the padding far away, and return the least value."""
    if power != 1.0:
        for i in range(real * LANES):
            if block[i] < FAR:
                block[i] = min((block[i] * unit) ** power, FAR)
    least = splat(FAR)
    for j in range(real):
        least = minimum(least, load(block, j * LANES))
    for j in range(real, count):
        store(block, j * LANES, splat(FAR))
    return least


@helper
def _add_ladder(
    block: Array, count: int, least: Vector, weights: Array, first: int, rates: Array, heads: int, sums: Array, at: int
) -> None:
    """Add Σ w 2^(−rate (x − least)) for each rate. Each rate past the heads doubles an earlier one."""
    for head in range(heads):
        rate = splat(rates[head])
        for j in range(0, count, 4):
            a = exp2((least - load(block, j * LANES)) * rate)
            b = exp2((least - load(block, (j + 1) * LANES)) * rate)
            c = exp2((least - load(block, (j + 2) * LANES)) * rate)
            d = exp2((least - load(block, (j + 3) * LANES)) * rate)
            rung = head
            while True:
                part = fma(a, splat(get(weights, first + j)), load(sums, at + rung * LANES))
                part = fma(b, splat(get(weights, first + j + 1)), part)
                part = fma(c, splat(get(weights, first + j + 2)), part)
                store(sums, at + rung * LANES, fma(d, splat(get(weights, first + j + 3)), part))
                rung += heads
                if rung >= len(rates):
                    break
                tiny = splat(TINY)
                a, b, c, d = fma(a, a, tiny), fma(b, b, tiny), fma(c, c, tiny), fma(d, d, tiny)


@helper
def _kernel_values(block: Array, count: int, least: Vector, rate: float, smooth: bool, out: Array) -> None:
    for j in range(0, count * LANES, LANES):
        if smooth:
            store(out, j, exp2((least - load(block, j)) * splat(rate)))
        else:
            store(out, j, where_at_most(load(block, j), splat(EDGE / rate), splat(1.0), splat(0.0)))


@helper
def _add_weightings(values: Array, count: int, weights: Array, first: int, step: int, sums: Array, at: int) -> None:
    """Add the kernel values under every weighting: a matrix product."""
    stride = weights.shape[1]
    for s in range(0, weights.shape[0], TILE_ROWS):
        parts = tile.products(weights, s * stride + first, stride, count, values, 0, splat(0.0))
        for r in range(TILE_ROWS):
            store(sums, at + (s + r) * step, load(sums, at + (s + r) * step) + parts[r])


@kernel
def log_kernel_sums(
    design: Real3,
    weights: Real3,
    groups: Real1,
    points: Real3,
    directions: Real3,
    feature_scales: Real3,
    left_out: Real3,
    dim: int,
    form: int,
    power: float,
    units: Real1,
    rates: Real2,
    heads: int,
    span: Int1,
    out: Real4,
) -> None:
    """out[fit, weighting, rung, query] = ln Σ_j w_j K(distance to row j).

    With x = (unit × D²)^power, a smooth kernel is 2^(−rate × x); a ball or cube is 1 where rate × D² ≤ 1.
    D² = scale × (Σ_k feature_scale_k Δ_k² + (direction · Δ)²). left_out[fit, query] holds the query's group
    and scale. It, the directions and the feature scales may be empty. `span` bounds the fits and the queries
    to compute. Sums are taken relative to the nearest row, so they cannot underflow, unless a weighting
    lacks that row: the result is then NaN.
    """
    n_weightings, n_rungs = weights.shape[1], rates.shape[1]
    stretched, rescaled, leaving = directions.size > 0, feature_scales.size > 0, left_out.size > 0
    smooth = form == SMOOTH
    as_ladder = smooth and n_weightings == 1
    capacity = design.shape[1] + ROW_STEP
    members = np.empty(capacity, np.int64)
    rows, norms = aligned(capacity * dim, np.float64), aligned(capacity, np.float64)
    norms[capacity - 1] = FAR
    row_groups = aligned(capacity, np.float64)
    row_weights = np.zeros((1 if as_ladder else round_up(n_weightings, TILE_ROWS), capacity))
    panel_size, sums_size = dim * LANES, len(row_weights) * n_rungs * LANES
    panels, axes = aligned(BLOCKS * panel_size, np.float64), aligned(BLOCKS * panel_size, np.float64)
    scales, omitted = aligned(BLOCKS * panel_size, np.float64), aligned(2 * LANES, np.float64)
    for i in range(len(scales)):
        scales[i] = 1.0
    block, values = aligned(CHUNK * LANES, np.float64), aligned(CHUNK * LANES, np.float64)
    sums, nearest = aligned(BLOCKS * sums_size, np.float64), aligned(BLOCKS * LANES, np.float64)
    steps = aligned(n_rungs, np.float64)
    last = span[3] - 1

    for fit in range(span[0], span[1]):
        own = fit if len(points) > 1 else 0
        n_rows = tile.list_members(weights[fit], members)
        tile.gather(design[fit], members[:n_rows], dim, 1.0, FAR, rows, norms)
        for j in range(n_rows):
            row_groups[j] = groups[members[j]]
        for s in range(n_weightings):
            for j in range(n_rows + ROW_STEP):
                row_weights[s, j] = weights[fit, s, members[j]] if j < n_rows else 0.0
        steepest = 0.0
        for rung in range(n_rungs):
            steps[rung] = rates[fit, rung] * (units[fit] if power == 1.0 else 1.0)
            steepest = max(steepest, steps[rung])

        for start in range(span[2], span[3], BLOCKS * LANES):
            n_blocks = min(BLOCKS, (last - start) // LANES + 1)
            for b in range(n_blocks):
                tile.pack(points[own], start + b * LANES, last, dim, -2.0, panels, b * panel_size)
                if stretched:
                    tile.pack(directions[fit], start + b * LANES, last, dim, 1.0, axes, b * panel_size)
                if rescaled:
                    tile.pack(feature_scales[fit], start + b * LANES, last, dim, 1.0, scales, b * panel_size)
                store(nearest, b * LANES, splat(FAR))
            for i in range(n_blocks * sums_size):
                sums[i] = 0.0

            for first in range(0, n_rows, CHUNK):
                real = min(CHUNK, n_rows - first)
                count = round_up(real, ROW_STEP)
                for b in range(n_blocks):
                    at = b * panel_size
                    norm = tile.dot(panels, at, panels, at, dim) * splat(0.25)
                    direct = rescaled or form == CUBE or power != 1.0
                    direct |= lanes_at_most(splat(DOT_LIMIT / steepest), norm) != 0
                    least = norm
                    if direct:
                        tile.differences(rows, first, real, dim, panels, scales, at, form == CUBE, block)
                    else:
                        least = tile.distances(rows, norms, first, count, dim, panels, at, norm, block)
                    if stretched and tile.any_length(axes, at, dim):
                        along = tile.dot(panels, at, axes, at, dim) * splat(0.5)
                        tile.stretch(rows, first, count, dim, axes, at, along, block)
                    if leaving:
                        tile.pack(left_out[fit], start + b * LANES, last, 2, 1.0, omitted, 0)
                        group, scale = load(omitted, 0), load(omitted, LANES)
                        tile.leave_out(row_groups, first, real, group, scale, splat(FAR), block)
                    if direct or stretched or leaving:
                        least = _reshape(block, count, real, units[fit], power)

                    at = b * sums_size
                    before = load(nearest, b * LANES)
                    least = minimum(least, before)
                    store(nearest, b * LANES, least)
                    if smooth and first > 0 and lanes_at_most(before, least) != (1 << LANES) - 1:
                        for rung in range(n_rungs):
                            shrink = exp2((least - before) * splat(steps[rung]))
                            for i in range(at + rung * LANES, at + sums_size, n_rungs * LANES):
                                store(sums, i, load(sums, i) * shrink)
                    if as_ladder:
                        _add_ladder(block, count, least, row_weights, first, steps, heads, sums, at)
                    else:
                        for rung in range(n_rungs):
                            _kernel_values(block, count, least, steps[rung], smooth, values)
                            _add_weightings(values, count, row_weights, first, n_rungs * LANES, sums, at + rung * LANES)

            for s in range(n_weightings):
                for rung in range(n_rungs):
                    slope = splat(-steps[rung] * math.log(2.0))
                    at = ((fit * n_weightings + s) * n_rungs + rung) * out.shape[3] + start
                    for b in range(n_blocks):
                        summed = load(sums, b * sums_size + (s * n_rungs + rung) * LANES)
                        result = log(summed)
                        if smooth and n_rows > 0:
                            result = fma(slope, load(nearest, b * LANES), result)
                            result = where_at_most(splat(SMALLEST_SUM), summed, result, splat(np.nan))
                        store_first(out, at + b * LANES, result, span[3] - start - b * LANES)
