"""Squared distances from a block of queries to a run of rows, in float64 and float32 alike.

A block is one query in each lane. Its panel is [feature, lane], and its distances are [row, lane].
"""

from typing import Any, NamedTuple

import numpy as np

from simcore.kernels.distances.inputs import DesignRows, place_of
from simcore.kernels.jit import Array, allocator, helper, inlined
from simcore.kernels.vectors import (
    LANES,
    SQUARE,
    TILE_ROWS,
    Vector,
    aligned,
    fma,
    get,
    load,
    load_first,
    load_square,
    maximum,
    minimum,
    put,
    rows_from,
    splat,
    store,
    store_transposed,
    tile_products,
    total,
    where_equal,
    width,
)

PADDING = 2 * TILE_ROWS  # rows after the last member, so that whole tiles can be read


class DenseRows(NamedTuple):
    """One fit's members, side by side. The padding after them is infinitely far."""

    coordinates: Array  # [member, feature], flat
    norms: Array  # [member]: |x|². The last one is always that of padding.
    groups: Array  # [member]
    dim: int


@allocator
def new_rows(capacity: int, dim: int, dtype: Any) -> DenseRows:
    return DenseRows(aligned(capacity * dim, dtype), aligned(capacity, dtype), aligned(capacity, dtype), dim)


@helper
def list_members(weights: Array, members: Array) -> int:
    """List the rows that any of weights[weighting, row] holds, and count them."""
    count = 0
    for row in range(weights.shape[1]):
        held = get(weights, row) > 0
        for weighting in range(1, weights.shape[0]):
            if held:
                break
            held = weights[weighting, row] > 0
        put(members, count, row)  # no branch, since a resample's rows cannot be foreseen
        count += held
    return count


@helper
def list_by_weight(weights: Array, first: int, end: int, members: Array) -> int:
    """List the rows from `first` to `end` that weights[row] holds, the lightest first, and count them."""
    count = 0
    wanted = 1.0
    while wanted < np.inf:
        next_heavier = np.inf
        for row in range(first, end):
            weight = get(weights, row)
            put(members, count, row)
            count += weight == wanted
            next_heavier = min(next_heavier, weight if weight > wanted else np.inf)
        wanted = next_heavier
    return count


@helper
def magnitude_bound(values: Array) -> float:
    """At least the largest magnitude, and at most LANES times that."""
    largest = splat(1e-150)
    for at in range(0, values.size, LANES):
        part = load_first(values, at, values.size - at)
        largest = maximum(largest, maximum(part, splat(0.0) - part))
    return total(largest)


@helper
def gather(design: DesignRows, fit: int, members: Array, factor: float, far: float, out: DenseRows) -> float:
    """Copy the fit's listed members, times a factor, and return their largest norm.

    The padding gets the norm `far`.
    """
    points = design.points[fit]
    groups = design.groups[place_of(design.groups, fit)]
    dim = out.dim
    largest_norm = 0.0
    for member in range(len(members)):
        row = get(members, member)
        even = odd = 0.0  # two chains of additions at once
        for k in range(dim):
            value = factor * get(points, row * dim + k)
            put(out.coordinates, member * dim + k, value)
            even, odd = odd, even + value * value
        norm = even + odd
        put(out.norms, member, norm)
        largest_norm = max(largest_norm, norm)
        put(out.groups, member, get(groups, row))
    for member in range(len(members), len(members) + PADDING):
        put(out.norms, member, far)
        for k in range(dim):
            put(out.coordinates, member * dim + k, 0.0)
    put(out.norms, len(out.norms) - 1, far)
    return largest_norm


@inlined
def gather_weights(weights: Array, members: Array, out: Array) -> None:
    """out[member] from weights[row]. Padding weighs nothing."""
    for j in range(len(members) + PADDING):
        out[j] = weights[members[j]] if j < len(members) else 0.0


@helper
def pack(points: Array, first: int, last: int, factor: float, panel: Array, at: int) -> None:
    """Transpose a block of points[query, feature], times a factor, into a panel. Lanes past `last` repeat it."""
    lanes = width(panel)
    dim = points.shape[1]
    whole = dim - dim % SQUARE
    for lane in range(0, lanes, SQUARE):
        rows = rows_from(first + lane, last)
        for k in range(0, whole, SQUARE):
            store_transposed(panel, at + k * lanes + lane, load_square(points, rows, dim, k, SQUARE), factor, SQUARE)
        if whole < dim:
            square = load_square(points, rows, dim, whole, dim - whole)
            store_transposed(panel, at + whole * lanes + lane, square, factor, dim - whole)


@inlined
def scale_panel(panel: Array, at: int, dim: int, factors: Vector, out: Array) -> None:
    """Multiply each lane of the panel at `at` by its factor, into the same place of `out`."""
    for position in range(at, at + dim * width(panel), width(panel)):
        store(out, position, load(panel, position) * factors)


@inlined
def dot(left: Array, right: Array, at: int, dim: int) -> Vector:
    """Lane by lane, the dot product of the two panels at `at`."""
    even = odd = splat(left.dtype.type(0))  # two chains of additions at once
    for k in range(dim):
        even, odd = odd, fma(load(left, at + k * width(left)), load(right, at + k * width(left)), even)
    return even + odd


@inlined
def any_nonzero(panel: Array, at: int, dim: int) -> bool:
    return total(dot(panel, panel, at, dim)) > 0


@helper
def from_products(rows: DenseRows, first: int, count: int, panel: Array, at: int, norms: Vector, out: Array) -> Vector:
    """out = |q|² − 2 q·x + |x|², from a panel of −2q and norms of |q|². Returns the least.

    The `count` rows from `first` are whole tiles.
    """
    dim = rows.dim
    least = splat(get(rows.norms, len(rows.norms) - 1))
    for j in range(0, count, TILE_ROWS):
        tile = tile_products(rows.coordinates, (first + j) * dim, dim, dim, panel, at, norms)
        for r in range(TILE_ROWS):
            distance = tile[r] + splat(get(rows.norms, first + j + r))
            least = minimum(least, distance)
            store(out, (j + r) * width(out), distance)
    return least


@helper
def stretch(rows: DenseRows, first: int, count: int, panel: Array, at: int, offsets: Vector, out: Array) -> Vector:
    """Add (u·x − u·q)², a rank-one change of metric, from a panel of u and offsets of −u·q. Returns the least."""
    dim = rows.dim
    least = splat(get(rows.norms, len(rows.norms) - 1))
    for j in range(0, count, TILE_ROWS):
        tile = tile_products(rows.coordinates, (first + j) * dim, dim, dim, panel, at, offsets)
        for r in range(TILE_ROWS):
            position = (j + r) * width(out)
            distance = fma(tile[r], tile[r], load(out, position))
            least = minimum(least, distance)
            store(out, position, distance)
    return least


@helper
def stretch_radially(rows: DenseRows, first: int, count: int, norms: Vector, gains: Vector, out: Array) -> Vector:
    """As `stretch`, for u = gain × q. It takes no products, since 2 q·(x − q) = |x|² − |q|² − D²."""
    least = splat(get(rows.norms, len(rows.norms) - 1))
    half = gains * splat(0.5)
    for j in range(count):
        distance = load(out, j * LANES)
        along = (splat(get(rows.norms, first + j)) - distance - norms) * half
        distance = fma(along, along, distance)
        least = minimum(distance, least)
        store(out, j * LANES, distance)
    return least


@inlined
def _with_term(result: Vector, gap: Vector, scale: Vector, largest_only: bool) -> Vector:
    return maximum(result, gap * scale * gap) if largest_only else fma(gap * scale, gap, result)


@helper
def from_differences(
    rows: DenseRows, first: int, count: int, panel: Array, scales: Array, at: int, largest_only: bool, out: Array
) -> None:
    """out = Σ_k scale_k (x_k − q_k)², or its largest term, from panels of −2q and of the scales.

    This serves where dot products would lose digits, or cannot give the distance.
    """
    dim = rows.dim
    half = splat(out.dtype.type(0.5))
    for j in range(0, count, 3):  # three chains of additions at once; the rows are padded
        a = b = c = splat(out.dtype.type(0))
        for k in range(dim):
            minus_query = load(panel, at + k * width(out)) * half
            scale = load(scales, at + k * width(out))
            top = (first + j) * dim + k
            a = _with_term(a, minus_query + splat(get(rows.coordinates, top)), scale, largest_only)
            b = _with_term(b, minus_query + splat(get(rows.coordinates, top + dim)), scale, largest_only)
            c = _with_term(c, minus_query + splat(get(rows.coordinates, top + 2 * dim)), scale, largest_only)
        store(out, j * width(out), a)
        store(out, (j + 1) * width(out), b)
        store(out, (j + 2) * width(out), c)


@helper
def leave_out(
    groups: Array, first: int, count: int, left_out: Vector, scales: Vector, far: Vector, out: Array
) -> Vector:
    """Scale the distances, and move the rows of each query's left-out group far away. Returns the least."""
    least = far
    for j in range(count):
        position = j * width(out)
        group = splat(get(groups, first + j))
        distance = where_equal(group, left_out, far, load(out, position) * scales)
        least = minimum(least, distance)
        store(out, position, distance)
    return least
