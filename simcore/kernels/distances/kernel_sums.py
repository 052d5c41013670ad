"""Parzen's sums: one pass over the distances serves a whole ladder of sizes, or a whole set of resamples.

Each sum is kept relative to the term of the query's nearest row so far, so that it cannot underflow.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from simcore.kernels.distances import blocks
from simcore.kernels.distances.blocks import PADDING, DenseRows
from simcore.kernels.distances.inputs import GROUP, SCALE, DesignRows, Queries, place_of, skip_unused
from simcore.kernels.jit import Array, Int1, Real2, Real4, helper, inlined, kernel, read_span
from simcore.kernels.vectors import (
    LANES,
    TILE_ROWS,
    Vector,
    aligned,
    exp2,
    fma,
    get,
    lanes_at_most,
    load,
    log,
    minimum,
    put,
    round_up,
    splat,
    store,
    store_first,
    tile_products,
    where_at_most,
)

SMOOTH, BALL, CUBE = range(3)
FAR = 1e300
ALL_LANES = (1 << LANES) - 1
CHUNK = 40 * TILE_ROWS  # rows whose distances stay in the first-level cache
BLOCKS = 16  # blocks of queries that use each chunk while it is in cache
# Dot products err by about 1e-16 |q|² in the distance. Past this exponent that nears the tie tolerance.
DOT_LIMIT = 2e4
EDGE = 1 + 2e-9  # a point on the edge of a ball or cube, to rounding, is inside
# Smaller sums are made of clamped terms. Only a resample that lacks the nearest row can give one.
SMALLEST_SUM = 1e-130
# Each squaring doubles the exponential's error, which must stay below the tie tolerance.
LONGEST_CHAIN = 16
LARGEST_RADIAL_GAIN = 100.0  # beyond which a radial stretch would magnify the rounding of the distances
TERM_WORK = 12  # multiply-adds that take as long as one exponential
TINY = 2.0**-500  # added to squares, so that they never become slow subnormals


class KernelLadder(NamedTuple):
    """Kernels of one form at several sizes.

    With x = (factor × D² / size²)^power, a smooth kernel is exp(−x). A ball or cube is 1 where x ≤ 1.
    """

    form: int  # SMOOTH, BALL or CUBE
    power: float
    factors: Real2  # [fit, 1]
    sizes: Real2  # [fit, rung], ascending
    may_square: bool  # whether a rung's terms may be the squares of another's


class _Blocks(NamedTuple):
    """Some blocks of queries. The arrays are flat, and the first five are those of `Queries`, transposed."""

    panels: Array  # [block, feature, lane]: −2q
    axes: Array  # [block, feature, lane]
    feature_scales: Array  # [block, feature, lane]
    left_out: Array  # [block, 2, lane]
    gains: Array  # [block, lane]
    directions: Array  # [block, feature, lane]: working space
    nearest: Array  # [block, lane]: the least x so far
    sums: Array  # [block, weighting, rung, lane], relative to the nearest row's term


@inlined
def _set_rates(ladder: KernelLadder, fit: int, rates: Array) -> Any:
    """With x = (unit × D²)^power, a smooth kernel is 2^(−rate × x). A ball or cube is 1 where rate × x ≤ 1.

    The rates ascend, and so run against the sizes. Returns the unit; and a number of rungs, such that each later rung
    has twice the rate of so many before, and is that one's square.
    """
    n_rungs = len(rates)
    largest = ladder.sizes[fit, n_rungs - 1]
    unit = ladder.factors[fit, 0] / largest**2
    doubling = ladder.may_square and 2 < n_rungs <= LONGEST_CHAIN
    for rung in range(n_rungs):
        rate = (largest / ladder.sizes[fit, n_rungs - 1 - rung]) ** 2
        rate = unit * rate if ladder.power == 1.0 else rate**ladder.power  # at a power of 1, x is D² itself
        rates[rung] = rate / math.log(2.0) if ladder.form == SMOOTH else rate
        if rung >= 2 and abs(rates[rung] / rates[rung - 2] - 2) >= 1e-13:
            doubling = False
    return unit, 2 if doubling else n_rungs


@helper
def _pack_block(queries: Queries, fit: int, first: int, last: int, packed: _Blocks, block: int) -> None:
    for field in range(len(queries)):
        values = queries[field]
        if values.size:
            factor = -2.0 if field == 0 else 1.0
            at = block * values.shape[2] * LANES
            blocks.pack(values[place_of(values, fit)], first, last, factor, packed[field], at)
    store(packed.nearest, block * LANES, splat(FAR))


@inlined
def _stretch_by_products(
    rows: DenseRows, first: int, count: int, packed: _Blocks, at: int, axes: Array, gains: Vector, out: Array
) -> Vector:
    """Add the directions' part to a block's distances, from its panel of axes."""
    blocks.scale_panel(axes, at, rows.dim, gains, packed.directions)
    offsets = blocks.dot(packed.panels, packed.directions, at, rows.dim) * splat(0.5)
    return blocks.stretch(rows, first, count, packed.directions, at, offsets, out)


@inlined
def _apply_power(distances: Array, count: int, unit: float, power: float) -> Vector:
    """Turn `count` rows of D² into x, unless the power is 1, and return the least."""
    if power != 1.0:
        for i in range(count * LANES):
            if distances[i] < FAR:
                distances[i] = min((distances[i] * unit) ** power, FAR)
    least = splat(FAR)
    for j in range(count):
        least = minimum(least, load(distances, j * LANES))
    return least


@inlined
def _move_reference(packed: _Blocks, block: int, least: Vector, rates: Array, sums_size: int) -> None:
    """Make a block's sums relative to the term of a nearer row."""
    nearest = load(packed.nearest, block * LANES)
    for rung in range(len(rates)):
        shrink = exp2(least - nearest, rates[rung])
        for at in range(block * sums_size + rung * LANES, (block + 1) * sums_size, len(rates) * LANES):
            store(packed.sums, at, load(packed.sums, at) * shrink)


@helper
def _add_ladder(terms: Array, count: int, weights: Array, first_rung: int, step: int, sums: Array) -> None:
    """sums[rung, lane] += Σ_j weights[j] × terms[j], four rows at a time. Every `step` rungs they are squared."""
    tiny = splat(TINY)
    for j in range(0, count, 4):
        a = load(terms, j * LANES)
        b = load(terms, (j + 1) * LANES)
        c = load(terms, (j + 2) * LANES)
        d = load(terms, (j + 3) * LANES)
        weight = get(weights, j)
        equal_weights = weight == get(weights, j + 3)  # the rows are listed by weight
        unit_weights = equal_weights & (weight == 1)
        rung = first_rung
        while True:
            if unit_weights:  # AMD's processors add beside their multiplications
                summed = (a + b) + (c + d) + load(sums, rung * LANES)
            elif equal_weights:
                summed = fma((a + b) + (c + d), splat(weight), load(sums, rung * LANES))
            else:
                summed = fma(a, splat(weight), load(sums, rung * LANES))
                summed = fma(b, splat(get(weights, j + 1)), summed)
                summed = fma(c, splat(get(weights, j + 2)), summed)
                summed = fma(d, splat(get(weights, j + 3)), summed)
            store(sums, rung * LANES, summed)
            rung += step
            if rung * LANES >= len(sums):
                break
            a, b, c, d = fma(a, a, tiny), fma(b, b, tiny), fma(c, c, tiny), fma(d, d, tiny)


@helper
def _kernel_terms(distances: Array, count: int, least: Vector, rate: float, smooth: bool, out: Array) -> None:
    """out[row, lane]: the kernel at one size."""
    for at in range(0, count * LANES, 2 * LANES):  # two rows at once keep the processor busier; they are padded
        upper = load(distances, at)
        lower = load(distances, at + LANES)
        if smooth:
            upper, lower = exp2(least - upper, rate), exp2(least - lower, rate)
        else:
            upper = where_at_most(upper, splat(EDGE / rate), splat(1.0), splat(0.0))
            lower = where_at_most(lower, splat(EDGE / rate), splat(1.0), splat(0.0))
        store(out, at, upper)
        store(out, at + LANES, lower)


@helper
def _add_weightings(terms: Array, count: int, weights: Array, first: int, sums: Array, at: int, step: int) -> None:
    """Add the matrix product weights[weighting, first:] @ terms[row, lane] to sums[at + weighting × step]."""
    stride = weights.shape[1]
    for weighting in range(0, len(weights), TILE_ROWS):
        tile = tile_products(weights, weighting * stride + first, stride, count, terms, 0, splat(0.0))
        for r in range(TILE_ROWS):
            position = at + (weighting + r) * step
            store(sums, position, load(sums, position) + tile[r])


@inlined
def _log_sum(summed: Vector, nearest: Vector, rate: float) -> Vector:
    """Of a smooth kernel's sum, which is relative to the nearest row's term."""
    result = fma(splat(-rate * math.log(2.0)), nearest, log(summed))
    return where_at_most(splat(SMALLEST_SUM), summed, result, splat(np.nan))


@kernel
def log_kernel_sums(design: DesignRows, queries: Queries, ladder: KernelLadder, span: Int1, out: Real4) -> None:
    """out[fit, weighting, rung, query] = ln Σ_row weight × kernel(D² from the query to the row).

    Where a weighting lacks a query's nearest row and its sum underflows, the result is NaN.
    """
    first_fit, end_fit, first_query, end_of_span = read_span(span)
    _, n_weightings, n_rungs, n_queries = out.shape
    dim = design.points.shape[2]
    smooth = ladder.form == SMOOTH
    by_squaring = smooth and n_weightings == 1
    stretched = queries.gains.size > 0
    has_axes = queries.axes.size > 0
    leaving_out = queries.left_out.size > 0
    needs_differences = queries.feature_scales.size > 0 or ladder.form == CUBE or ladder.power != 1.0

    capacity = design.points.shape[1] + PADDING
    members = np.empty(capacity, np.int64)
    rows = blocks.new_rows(capacity, dim, np.float64)
    weights = np.zeros((1 if by_squaring else round_up(n_weightings, TILE_ROWS), capacity))
    panel_size = dim * LANES
    sums_size = len(weights) * n_rungs * LANES
    packed = _Blocks(
        aligned(BLOCKS * panel_size, np.float64),
        aligned(BLOCKS * panel_size, np.float64),
        aligned(BLOCKS * panel_size, np.float64),
        aligned(BLOCKS * 2 * LANES, np.float64),
        aligned(BLOCKS * LANES, np.float64),
        aligned(BLOCKS * panel_size if stretched else 0, np.float64),
        aligned(BLOCKS * LANES, np.float64),
        aligned(BLOCKS * sums_size, np.float64),
    )
    panels, _, feature_scales, left_out, gains, _, nearest, sums = packed
    axes = packed.axes if has_axes else panels
    for i in range(len(feature_scales)):
        put(feature_scales, i, 1.0)
    distances = aligned(CHUNK * LANES, np.float64)
    terms = aligned(CHUNK * LANES, np.float64)
    rates = aligned(n_rungs, np.float64)

    for fit in range(first_fit, end_fit):
        if by_squaring:
            n_members = blocks.list_by_weight(design.weights[fit, 0], 0, design.weights.shape[2], members)
        else:
            n_members = blocks.list_members(design.weights[fit], members)
        blocks.gather(design, fit, members[:n_members], 1.0, FAR, rows)
        for weighting in range(n_weightings):
            blocks.gather_weights(design.weights[fit, weighting], members[:n_members], weights[weighting])
        unit, n_exponentials = _set_rates(ladder, fit, rates)
        steepest = rates[n_rungs - 1]
        end_query = skip_unused(queries, fit, first_query, end_of_span, 0.0, out[fit])

        for start in range(first_query, end_query, BLOCKS * LANES):
            n_blocks = min(BLOCKS, (end_query - 1 - start) // LANES + 1)
            for block in range(n_blocks):
                _pack_block(queries, fit, start + block * LANES, end_query - 1, packed, block)
            for i in range(n_blocks * sums_size):
                put(sums, i, 0.0)

            for first in range(0, n_members, CHUNK):
                count = min(CHUNK, n_members - first)
                quads = round_up(count, 4)
                padded = round_up(quads, TILE_ROWS)
                for block in range(n_blocks):
                    # The distances from this chunk to this block.
                    at = block * panel_size
                    norms = blocks.dot(panels, panels, at, dim) * splat(0.25)
                    by_differences = needs_differences or lanes_at_most(splat(DOT_LIMIT / steepest), norms) != 0
                    least = splat(FAR)
                    if by_differences:
                        cube = ladder.form == CUBE
                        blocks.from_differences(rows, first, count, panels, feature_scales, at, cube, distances)
                        for j in range(count, padded):
                            store(distances, j * LANES, splat(FAR))
                    else:
                        least = blocks.from_products(rows, first, padded, panels, at, norms, distances)
                    if stretched:
                        # Each query takes its own route, so that its last bits do not depend on its neighbours.
                        gain = load(gains, block * LANES)
                        most_radial = splat(0.0 if has_axes or by_differences else LARGEST_RADIAL_GAIN)
                        radial = where_at_most(gain, most_radial, gain, splat(0.0))
                        if lanes_at_most(radial, splat(0.0)) != ALL_LANES:
                            least = blocks.stretch_radially(rows, first, padded, norms, radial, distances)
                        if lanes_at_most(gain, most_radial) != ALL_LANES:
                            rest = (gain - radial) * splat(1.0 if has_axes else -0.5)  # the panels hold −2q
                            least = _stretch_by_products(rows, first, padded, packed, at, axes, rest, distances)
                    if leaving_out:
                        groups = load(left_out, (2 * block + GROUP) * LANES)
                        scales = load(left_out, (2 * block + SCALE) * LANES)
                        least = blocks.leave_out(rows.groups, first, count, groups, scales, splat(FAR), distances)
                    if ladder.power != 1.0 or (by_differences and not leaving_out):
                        least = _apply_power(distances, count, unit, ladder.power)

                    # Their terms.
                    before = load(nearest, block * LANES)
                    least = minimum(least, before)
                    if smooth and first > 0 and lanes_at_most(before, least) != ALL_LANES:
                        _move_reference(packed, block, least, rates, sums_size)
                    store(nearest, block * LANES, least)
                    at = block * sums_size
                    if by_squaring:
                        block_sums = sums[at : at + sums_size]
                        for rung in range(n_exponentials):
                            _kernel_terms(distances, quads, least, rates[rung], smooth, terms)
                            _add_ladder(terms, quads, weights[0, first:], rung, n_exponentials, block_sums)
                    else:
                        for rung in range(n_rungs):
                            _kernel_terms(distances, count, least, rates[rung], smooth, terms)
                            _add_weightings(terms, count, weights, first, sums, at + rung * LANES, n_rungs * LANES)

            for weighting in range(n_weightings):
                for rung in range(n_rungs):
                    at = ((fit * n_weightings + weighting) * n_rungs + n_rungs - 1 - rung) * n_queries
                    for block in range(n_blocks):
                        summed = load(sums, block * sums_size + (weighting * n_rungs + rung) * LANES)
                        if smooth and n_members > 0:
                            result = _log_sum(summed, load(nearest, block * LANES), rates[rung])
                        else:
                            result = log(summed)
                        query = start + block * LANES
                        store_first(out, at + query, result, end_query - query)
