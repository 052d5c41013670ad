"""Single passes over a table's rows as they were given, with the features in the lanes."""

import numpy as np

from simcore.kernels.jit import Array, Int1, Real1, Real2, Real3, inlined, kernel, read_span
from simcore.kernels.vectors import (
    LANES,
    aligned,
    fma,
    get,
    load,
    load_first,
    maximum,
    put,
    splat,
    store_first,
    total,
    where_at_most,
)

# Far below the least range of a feature. Where a fit holds only such differences, their squares would underflow.
NEGLIGIBLE = 1e-120


@kernel
def sum_of_squares(values: Real1) -> float:
    squares = splat(0.0)
    for at in range(0, len(values), LANES):
        part = load_first(values, at, len(values) - at)
        squares = fma(part, part, squares)
    return total(squares)


@inlined
def repeat_row(row: Array, times: int, out: Array) -> None:
    """Into the start of a flat array."""
    dim = len(row)
    for at in range(0, times * dim, dim):
        for j in range(0, dim, LANES):
            store_first(out, at + j, load_first(row, j, dim - j), dim - j)


@kernel
def shift(features: Real2, order: Int1, origin: Real1, out: Real2) -> None:
    """out[row, feature] = features[order] − origin; with an empty order, of all the rows.

    Negligible differences become zero. NumPy is slow at this when rows are short.
    """
    dim = len(origin)
    zero = splat(0.0)
    rows_at_once = 1 if len(order) or dim > 4 * LANES else LANES  # so that short rows fill whole vectors
    origins = np.empty(rows_at_once * dim)
    repeat_row(origin, rows_at_once, origins)
    for i in range(0, len(out), rows_at_once):
        row = get(order, i) if len(order) else i
        length = min(rows_at_once, len(out) - i) * dim
        for j in range(0, length, LANES):
            gap = load_first(features, row * dim + j, length - j) - load_first(origins, j, length - j)
            gap = where_at_most(maximum(gap, zero - gap), splat(NEGLIGIBLE), zero, gap)
            store_first(out, i * dim + j, gap, out.size - i * dim - j)  # the next rows overwrite any excess


@kernel
def projected_lengths(features: Real3, origin: Real1, axes: Real3, centres: Real3, span: Int1, out: Real3) -> None:
    """out[class, fit, query] = |axes[fit] @ (features[fit or 1, query] − origin) − centres[fit, class]|².

    The axes are [fit, axis, feature], and the centres [fit, class, axis].
    """
    first_fit, end_fit, first_query, end_query = read_span(span)
    n_classes, n_fits, n_queries = out.shape
    _, n_axes, dim = axes.shape
    projections = aligned(n_axes * LANES, np.float64)  # [axis, lane]
    for fit in range(first_fit, end_fit):
        queries = features[fit if len(features) > 1 else 0]
        for start in range(first_query, end_query, LANES):
            for axis in range(n_axes):
                axis_at = (fit * n_axes + axis) * dim
                for lane in range(LANES):
                    at = min(start + lane, end_query - 1) * dim
                    products = splat(0.0)
                    for j in range(0, dim, LANES):
                        gap = load_first(queries, at + j, dim - j) - load_first(origin, j, dim - j)
                        products = fma(gap, load_first(axes, axis_at + j, dim - j), products)
                    put(projections, axis * LANES + lane, total(products))
            for c in range(n_classes):
                length = splat(0.0)
                for axis in range(n_axes):
                    centre = splat(get(centres, (fit * n_classes + c) * n_axes + axis))
                    gap = load(projections, axis * LANES) - centre
                    length = fma(gap, gap, length)
                store_first(out, (c * n_fits + fit) * n_queries + start, length, end_query - start)
