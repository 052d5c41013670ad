"""Exact squared distances: in float64, from the differences, and without the queries' scales."""

from typing import Any, NamedTuple

from simcore.kernels.jit import Array, helper, inlined
from simcore.kernels.vectors import (
    LANES,
    LANES32,
    SQUARE,
    Vector,
    fma,
    get,
    load_first,
    load_square,
    row_totals,
    rows_from,
    rows_listed,
    splat,
    store,
    store_register,
    total,
    zero_square,
)


class ExactPoints(NamedTuple):
    """One fit's rows and queries."""

    design: Array  # [row, feature]
    member_rows: Array  # [member]
    queries: Array  # [query, feature]
    axes: Array  # [query, feature]
    gains: Array  # [query, 1], or empty
    feature_scales: Array  # [query, feature], or empty


@inlined
def measure(points: ExactPoints, query: int, member: int) -> float:
    """From one query to one member."""
    design, member_rows, queries, axes, gains, feature_scales = points
    dim = design.shape[1]
    query_at = query * dim
    row_at = get(member_rows, member) * dim
    squares = along = splat(0.0)
    k = 0
    while k < dim:
        gap = load_first(design, row_at + k, dim - k) - load_first(queries, query_at + k, dim - k)
        scaled = gap * load_first(feature_scales, query_at + k, dim - k) if feature_scales.size else gap
        squares = fma(scaled, gap, squares)
        if gains.size:
            along = fma(gap, load_first(axes, query_at + k, dim - k), along)
        k += LANES
    return total(squares) + (get(gains, query) * total(along)) ** 2 if gains.size else total(squares)


class _Pairs(NamedTuple):
    """SQUARE queries, and a design row for each."""

    queries: Any
    rows: Any
    scaled: bool  # whether the queries have feature scales
    stretched: bool  # or directions


@inlined
def _add_features(points: ExactPoints, pairs: _Pairs, first: int, count: int, squares: Vector, along: Vector) -> Any:
    """To the squared gaps, and to the gaps along the axes."""
    place = (points.design.shape[1], first, count)
    gap = load_square(points.design, pairs.rows, *place) - load_square(points.queries, pairs.queries, *place)
    scaled = gap * load_square(points.feature_scales, pairs.queries, *place) if pairs.scaled else gap
    if pairs.stretched:
        along = fma(gap, load_square(points.axes, pairs.queries, *place), along)
    return fma(scaled, gap, squares), along


@inlined
def _measure_lists(
    points: ExactPoints, first: int, count: int, members: Array, out: Array, scaled: bool, stretched: bool
) -> None:
    dim = points.design.shape[1]
    whole = dim - dim % SQUARE
    for lane in range(0, count, SQUARE):
        queries = rows_from(first + lane, first + count - 1)
        gains = row_totals(load_square(points.gains, queries, 1, 0, int(stretched)))
        for at in range(lane, len(members), LANES32):
            pairs = _Pairs(queries, rows_listed(points.member_rows, members, at), scaled, stretched)
            squares = along = zero_square()
            for k in range(0, whole, SQUARE):
                squares, along = _add_features(points, pairs, k, SQUARE, squares, along)
            if whole < dim:
                squares, along = _add_features(points, pairs, whole, dim - whole, squares, along)
            distances = row_totals(squares)
            if stretched:
                stretch = gains * row_totals(along)
                distances = fma(stretch, stretch, distances)
            store_register(out, at, distances)


@helper
def measure_lists(points: ExactPoints, first: int, count: int, members: Array, out: Array) -> None:
    """out[place, lane]: from each of `count` queries from `first` to its members[place, lane]. Both are flat."""
    scaled = points.feature_scales.size > 0
    stretched = points.gains.size > 0
    if not points.design.size:
        for at in range(0, len(members), LANES):
            store(out, at, splat(0.0))
    elif scaled:  # each branch is compiled for its constants
        _measure_lists(points, first, count, members, out, True, stretched)
    elif stretched:
        _measure_lists(points, first, count, members, out, False, True)
    else:
        _measure_lists(points, first, count, members, out, False, False)
