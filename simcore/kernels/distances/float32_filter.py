"""Squared distances in float32, with a bound on their error. They only filter and sort: no result comes from them.

Each query has an `error`, such that |float32 − exact| ≤ error × (8 |q|² + 4 D²). Without a direction it is also at most
error × (3 |q|² + |x|²), from which that follows, since |x| ≤ |q| + D. Feature scales count in |q|².
"""

from typing import NamedTuple

import numpy as np

from simcore.kernels.distances import blocks
from simcore.kernels.distances.blocks import PADDING, DenseRows
from simcore.kernels.distances.inputs import GROUP, Queries, place_of
from simcore.kernels.distances.integer_products import (
    FEWEST_QUERIES,
    MOST_FEATURES,
    Rounded,
    from_integers,
    new_rounded,
    round_block,
    round_rows,
    rounding_error,
)
from simcore.kernels.jit import Array, allocator, inlined
from simcore.kernels.vectors import (
    HAS_PAIRS,
    LANES32,
    TILE_ROWS,
    Vector,
    aligned,
    fma,
    get,
    lanes_at_most,
    load,
    lowest_bit,
    round_up,
    splat,
    square_root,
    store,
    where_at_most,
    where_equal,
)

FAR = np.float32(1e37)  # the distance of a row that is absent
ANY = np.float32(1e36)  # a limit that admits every row that is present
NEAR = np.float32(1e-30)  # as good as zero, and no subnormal
LARGEST_ERROR = 0.04  # up to which the bounds hold
ALL_LANES = (1 << LANES32) - 1
# Where each of a block's vectors lies in its part of `Float32Filter.per_query`: |q|²; −u·q for its direction u;
# its error; its `ErrorBound`; and the two columns of `Queries.left_out`.
NORM, OFFSET, ERROR, GROWTH, SLACK, LEFT_OUT = (place * LANES32 for place in range(6))
PER_QUERY_SIZE = 7 * LANES32


class Float32Filter(NamedTuple):
    """One fit's members, and some blocks of queries. The arrays are flat."""

    rows: DenseRows
    panels: Array  # [block, feature, lane]: −2q
    directions: Array  # [block, feature, lane]
    feature_scales: Array  # [block, feature, lane], or empty
    per_query: Array  # [block, 7, lane]
    rounded: Rounded
    stretched: bool  # whether the queries have directions
    leaving_out: bool


class ErrorBound(NamedTuple):
    """No row beyond distance × growth + slack, in float32, is truly as near as a row at that distance."""

    growth: Vector
    slack: Vector


@inlined
def error_bound(per_query: Array, block: int) -> ErrorBound:
    at = block * PER_QUERY_SIZE
    return ErrorBound(load(per_query, at + GROWTH), load(per_query, at + SLACK))


@allocator
def new_filter(rows: DenseRows, queries: Queries, n_queries: int, n_blocks: int, may_round: bool) -> Float32Filter:
    """If it `may_round`, it takes the products in integers where that is quicker. Then the error is larger."""
    rounds = may_round and HAS_PAIRS and n_queries >= FEWEST_QUERIES and rows.dim <= MOST_FEATURES
    capacity = len(rows.norms) if rounds and not queries.feature_scales.size else 0
    return Float32Filter(
        rows,
        aligned(n_blocks * rows.dim * LANES32, np.float32),
        aligned(n_blocks * rows.dim * LANES32, np.float32),
        aligned(n_blocks * rows.dim * LANES32 if queries.feature_scales.size else 0, np.float32),
        aligned(n_blocks * PER_QUERY_SIZE, np.float32),
        new_rounded(capacity, rows.dim, n_blocks if capacity else 0),
        queries.gains.size > 0,
        queries.left_out.size > 0,
    )


@inlined
def single(value: float) -> Vector:
    """The value in every float32 lane."""
    return splat(np.float32(value))


@inlined
def take_rows(filter32: Float32Filter, n_members: int) -> None:
    """To be called whenever its rows have changed."""
    if filter32.rounded.rows.size:
        round_rows(filter32.rows, n_members + PADDING, filter32.rounded)


@inlined
def pack_block(
    queries: Queries, fit: int, first: int, last: int, unit: float, filter32: Float32Filter, block: int
) -> None:
    """Pack the queries from `first`, times the fit's unit, and bound float32's error for each."""
    rows, panels, directions, feature_scales, per_query, rounded, stretched, leaving_out = filter32
    dim = rows.dim
    at = block * dim * LANES32
    block_at = block * PER_QUERY_SIZE
    blocks.pack(queries.points[place_of(queries.points, fit)], first, last, -2.0 * unit, panels, at)
    norm = blocks.dot(panels, panels, at, dim) * single(0.25)
    if feature_scales.size:
        blocks.pack(queries.feature_scales[fit], first, last, 1.0, feature_scales, at)
        norm = single(0)
        for position in range(at, at + dim * LANES32, LANES32):
            query = load(panels, position) * single(-0.5)
            norm = fma(query * load(feature_scales, position), query, norm)
    error = single((dim + 8) * 2.0**-24)
    if stretched:
        axes = queries.axes if queries.axes.size else queries.points
        blocks.pack(axes[place_of(axes, fit)], first, last, 1.0, directions, at)
        blocks.pack(queries.gains[fit], first, last, 1.0, per_query, block_at + OFFSET)  # until that is known
        blocks.scale_panel(directions, at, dim, load(per_query, block_at + OFFSET), directions)
        error = error + single(4 * 2.0**-24)  # for rounding the gain, and its product with the axis
        error = error * single(1.1) * (single(1) + square_root(blocks.dot(directions, directions, at, dim)))
    if rounded.rows.size:
        error = error + single(rounding_error(dim))
    if leaving_out:
        blocks.pack(queries.left_out[fit], first, last, 1.0, per_query, block_at + LEFT_OUT)
    growth = fma(single(11), error, single(1))
    slack = fma(single(8) * error, norm, splat(NEAR)) * (single(1) + growth)

    # Where a query is beyond float32, every call is close.
    error = where_at_most(norm, single(1e20), error, splat(ANY))
    usable = single(LARGEST_ERROR)
    if lanes_at_most(error, usable) != ALL_LANES:
        growth = where_at_most(error, usable, growth, single(1))
        slack = where_at_most(error, usable, slack, splat(ANY))
        norm = where_at_most(error, usable, norm, single(0))
        for position in range(at, at + dim * LANES32, LANES32):
            store(panels, position, where_at_most(error, usable, load(panels, position), single(0)))
            store(directions, position, where_at_most(error, usable, load(directions, position), single(0)))
            if feature_scales.size:
                store(feature_scales, position, where_at_most(error, usable, load(feature_scales, position), single(0)))
    if rounded.rows.size:
        round_block(panels, block, dim, norm, rounded)
    store(per_query, block_at + NORM, norm)
    store(per_query, block_at + ERROR, error)
    store(per_query, block_at + GROWTH, growth)
    store(per_query, block_at + SLACK, slack)
    if stretched:
        store(per_query, block_at + OFFSET, blocks.dot(panels, directions, at, dim) * single(0.5))


@inlined
def _leave_out(groups: Array, first: int, count: int, per_query: Array, at: int, out: Array) -> None:
    """Move the rows of each query's left-out group far away. Most rows are in no group that the block leaves out."""
    left_out = load(per_query, at)
    for j in range(count):
        group = splat(get(groups, first + j))
        if lanes_at_most(group, left_out) & lanes_at_most(left_out, group):
            store(out, j * LANES32, where_equal(group, left_out, splat(FAR), load(out, j * LANES32)))


@inlined
def block_distances(filter32: Float32Filter, block: int, first: int, count: int, out: Array) -> Vector:
    """out[member, lane], for `count` members from `first` and the padding up to a whole tile.

    Returns their least, unless the queries have feature scales or leave rows out.
    """
    rows, panels, directions, feature_scales, per_query, rounded, stretched, leaving_out = filter32
    at = block * rows.dim * LANES32
    block_at = block * PER_QUERY_SIZE
    padded = round_up(count, TILE_ROWS)
    least = single(0)
    if feature_scales.size:
        blocks.from_differences(rows, first, count, panels, feature_scales, at, False, out)
        for j in range(count, padded):
            store(out, j * LANES32, splat(FAR))
    elif rounded.rows.size:
        least = from_integers(rows, rounded, first, padded, block, load(per_query, block_at + NORM), out)
    else:
        least = blocks.from_products(rows, first, padded, panels, at, load(per_query, block_at + NORM), out)
    if stretched and blocks.any_nonzero(directions, at, rows.dim):
        least = blocks.stretch(rows, first, padded, directions, at, load(per_query, block_at + OFFSET), out)
    if leaving_out:
        _leave_out(rows.groups, first, count, per_query, block_at + LEFT_OUT + GROUP * LANES32, out)
    return least


@inlined
def mark_lanes(close: Array, first: int, lanes: int, count: int) -> int:
    """Set close[first + lane] for each lane below `count` whose bit is set, and count them."""
    n_marked = 0
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        if lane < count:
            close[first + lane] = True
            n_marked += 1
    return n_marked
