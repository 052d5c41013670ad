"""Parzen's Gaussian sums in float32, each with a bound on its error. They settle every decision that is not close.

Coordinates are scaled so that the kernel is 2^(−D²). As in `kernel_sums`, sums are relative to the nearest row's term.
"""

import math
from typing import Any

import numpy as np

from simcore.kernels.decisions.choices import reaches, tie_floor
from simcore.kernels.distances.class_rows import ClassRows, gather_classes, new_class_rows
from simcore.kernels.distances.float32_filter import (
    ERROR,
    FAR,
    LARGEST_ERROR,
    NORM,
    PER_QUERY_SIZE,
    Float32Filter,
    block_distances,
    mark_lanes,
    new_filter,
    pack_block,
    single,
    take_rows,
)
from simcore.kernels.distances.inputs import DesignRows, Queries
from simcore.kernels.jit import Array, Bool2, Int1, Real1, Real2, Real3, helper, inlined, kernel, read_span
from simcore.kernels.vectors import (
    LANES,
    LANES32,
    ROUGH_ERROR,
    TILE_ROWS,
    Vector,
    aligned,
    exp2,
    fma,
    get,
    lanes_at_most,
    load,
    load_first,
    log,
    maximum,
    minimum,
    rough_exp2,
    splat,
    store,
    store_first,
    where_at_most,
    widened,
)

CHUNK = 20 * TILE_ROWS  # rows that are summed in float32, before their sum is added in float64
BLOCKS = 16  # blocks of queries that use each chunk while it is in cache
LARGEST_NORM = 1e24  # of a row, up to which nothing overflows
OCTAVES = 64  # terms that are so far below the nearest row's do not count, however many there are
# Relative: the exponential, the rounding of its argument, and a chunk's additions.
SUM_ERROR = ROUGH_ERROR + (OCTAVES + CHUNK + 4) * 2.0**-24
# From so many features and rows, integer products save more than their further close calls cost.
ROUNDED_FEATURES = 48
ROUNDED_ROWS = 200
LN2 = math.log(2.0)


@inlined
def _add_terms(distances: Array, count: int, least: Vector, weights: Array, nearest: Array, sums: Array) -> None:
    """Add a chunk's terms to a block's sums, and move their reference to the nearest row so far."""
    before = load(nearest, 0)
    least = minimum(least, before)
    store(nearest, 0, least)
    summed = single(0)
    for j in range(count):
        summed = fma(rough_exp2(least - load(distances, j * LANES32)), splat(get(weights, j)), summed)
    for half in range(2):
        shrink = exp2(widened(least)[half] - widened(before)[half], 1.0)
        store(sums, half * LANES, fma(load(sums, half * LANES), shrink, widened(summed)[half]))


@helper
def _sum_class(
    filter32: Float32Filter, n_blocks: int, classes: ClassRows, c: int, distances: Array, nearest: Array, sums: Array
) -> None:
    for at in range(0, n_blocks * LANES32, LANES32):
        store(nearest, at, splat(FAR))
    for at in range(0, n_blocks * LANES32, LANES):
        store(sums, at, splat(0.0))
    for first in range(classes.starts[c], classes.ends[c], CHUNK):
        count = min(CHUNK, classes.ends[c] - first)
        for block in range(n_blocks):
            at = block * LANES32
            least = block_distances(filter32, block, first, count, distances)
            _add_terms(distances, count, least, classes.weights[first:], nearest[at:], sums[at:])


@inlined
def _log_sum_error(filter32: Float32Filter, block: int, least: Vector, largest_norm: float) -> Vector:
    """The most by which the logarithms of a block's sums may be off. It is infinite where float32 cannot tell."""
    error = load(filter32.per_query, block * PER_QUERY_SIZE + ERROR)
    norm = load(filter32.per_query, block * PER_QUERY_SIZE + NORM)
    # A distance is off by at most 1 + 0.16 D², or else the query is given up below. So no row further than this counts.
    furthest = fma(single(1.25), maximum(least, single(0)), single(OCTAVES + 16))
    magnitude = fma(single(8), norm, single(4) * furthest)
    if not filter32.stretched:
        magnitude = minimum(magnitude, fma(single(3), norm, single(largest_norm)))
    bound = fma(single(1.1 * LN2) * error, magnitude, single(SUM_ERROR))  # a tenth more, since `norm` is rough too
    unknown = single(np.inf)
    bound = where_at_most(error, single(LARGEST_ERROR), bound, unknown)
    bound = where_at_most(single(8) * error * norm, single(0.9), bound, unknown)
    return bound if largest_norm <= LARGEST_NORM else unknown


@inlined
def _write_block(least: Vector, sums: Array, error: Vector, at: int, count: int, outputs: Any) -> None:
    out, errors = outputs
    for half in range(2):
        first = half * LANES
        if first < count:
            log_sum = fma(splat(-LN2), widened(least)[half], log(load(sums, first)))
            bound = widened(error)[half]
            store_first(out, at + first, where_at_most(bound, splat(1e300), log_sum, splat(0.0)), count - first)
            store_first(errors, at + first, bound, count - first)


@kernel
def rough_log_sums(
    design: DesignRows, bounds: Int1, queries: Queries, sizes: Real1, span: Int1, out: Real3, errors: Real3
) -> None:
    """out[class, fit, query] = ln Σ_row weight × exp(−D² / 2 sizes[fit]²), to within errors[class, fit, query].

    Class c has the rows from bounds[c] to bounds[c + 1]. There is one weighting, of whole numbers. The queries may have
    directions, but no other change to the metric.
    """
    first_fit, end_fit, first_query, end_query = read_span(span)
    n_classes, n_fits, n_queries = out.shape
    _, n_rows, dim = design.points.shape
    classes = new_class_rows(design, n_classes)
    may_round = dim >= ROUNDED_FEATURES and n_rows >= ROUNDED_ROWS
    filter32 = new_filter(classes.rows, queries, end_query - first_query, BLOCKS, may_round)
    distances = aligned(CHUNK * LANES32, np.float32)
    nearest = aligned(BLOCKS * LANES32, np.float32)  # [block, lane]: the least distance so far
    sums = aligned(BLOCKS * LANES32, np.float64)  # [block, lane]

    for fit in range(first_fit, end_fit):
        unit = 1 / (sizes[fit] * math.sqrt(2 * LN2))
        gather_classes(design, fit, bounds, unit, classes)
        take_rows(filter32, classes.ends[-1])
        for start in range(first_query, end_query, BLOCKS * LANES32):
            n_blocks = min(BLOCKS, (end_query - 1 - start) // LANES32 + 1)
            for block in range(n_blocks):
                pack_block(queries, fit, start + block * LANES32, end_query - 1, unit, filter32, block)
            for c in range(n_classes):
                _sum_class(filter32, n_blocks, classes, c, distances, nearest, sums)
                has_rows = classes.ends[c] > classes.starts[c]
                for block in range(n_blocks):
                    at = block * LANES32
                    least = load(nearest, at)
                    error = _log_sum_error(filter32, block, least, classes.largest_norms[c]) if has_rows else single(0)
                    position = (c * n_fits + fit) * n_queries + start + at
                    _write_block(least, sums[at:], error, position, end_query - start - at, (out, errors))


@kernel
def decide_roughly(scores: Real3, errors: Real3, offsets: Real2, out: Real3, close: Bool2) -> None:
    """out[class, fit, point]: 1 for the class that is best, and tied with none, whatever the scores' errors.

    offsets[fit, class] are added to the scores. Where there is no such class, close[fit, point] is set.
    """
    n_classes, n_fits, n_points = scores.shape
    for fit in range(n_fits):
        for first in range(0, n_points, LANES):
            count = n_points - first
            surely_reached = splat(-np.inf)
            for c in range(n_classes):
                at = (c * n_fits + fit) * n_points + first
                lowest = load_first(scores, at, count) - load_first(errors, at, count) + splat(offsets[fit, c])
                surely_reached = maximum(lowest, surely_reached)
            floor = tie_floor(tie_floor(surely_reached))  # twice, to leave room for float64's own rounding
            n_rivals = splat(0.0)
            for c in range(n_classes):
                at = (c * n_fits + fit) * n_points + first
                highest = load_first(scores, at, count) + load_first(errors, at, count) + splat(offsets[fit, c])
                may_be_best = reaches(highest, floor)
                store_first(out, at, may_be_best, count)
                n_rivals = n_rivals + may_be_best
            lanes = lanes_at_most(splat(2.0), n_rivals) | lanes_at_most(surely_reached, splat(-np.inf))
            mark_lanes(close[fit], first, lanes, count)
