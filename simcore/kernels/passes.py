"""Single passes over a table's rows as they were given, with the features in the lanes."""

import numpy as np

from simcore.kernels.jit import Int1, Real1, Real2, Real3, kernel
from simcore.kernels.vector import LANES, aligned, fma, get, load, load_first, put, splat, store_first, total


@kernel
def sum_of_squares(values: Real1) -> float:
    squares = splat(0.0)
    for at in range(0, len(values), LANES):
        part = load_first(values, at, len(values) - at)
        squares = fma(part, part, squares)
    return total(squares)


@kernel
def shift(features: Real2, order: Int1, origin: Real1, out: Real2) -> None:
    """out = features[order] − origin; with no order, all the rows. NumPy is slow at it when rows are short."""
    dim = len(origin)
    for i in range(len(out)):
        row = get(order, i) if len(order) else i
        for j in range(0, dim, LANES):
            gap = load_first(features, row * dim + j, dim - j) - load_first(origin, j, dim - j)
            store_first(out, i * dim + j, gap, out.size - i * dim - j)  # the next rows overwrite any excess


@kernel
def projected_lengths(features: Real3, origin: Real1, axes: Real3, centres: Real3, span: Int1, out: Real3) -> None:
    """out[class, fit, query] = |axes[fit] @ (features − origin) − centres[fit, class]|²."""
    n_axes, n_classes, dim = axes.shape[1], centres.shape[1], len(origin)
    along = aligned(n_axes * LANES, np.float64)
    for fit in range(span[0], span[1]):
        own = features[fit if len(features) > 1 else 0]
        for start in range(span[2], span[3], LANES):
            for axis in range(n_axes):
                axis_at = (fit * n_axes + axis) * dim
                for lane in range(LANES):
                    at, height = min(start + lane, span[3] - 1) * dim, splat(0.0)
                    for j in range(0, dim, LANES):
                        gap = load_first(own, at + j, dim - j) - load_first(origin, j, dim - j)
                        height = fma(gap, load_first(axes, axis_at + j, dim - j), height)
                    put(along, axis * LANES + lane, total(height))
            for c in range(n_classes):
                length = splat(0.0)
                for axis in range(n_axes):
                    gap = load(along, axis * LANES) - splat(get(centres, (fit * n_classes + c) * n_axes + axis))
                    length = fma(gap, gap, length)
                store_first(out, (c * out.shape[1] + fit) * out.shape[2] + start, length, span[3] - start)
