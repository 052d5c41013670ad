"""Designs and queries in float32, with a bound on the error of the distances between them."""

import math
from typing import NamedTuple

import numpy as np

from simcore.kernels import boxes, tile
from simcore.kernels.jit import Array, Int1, Int2, Narrow2, Narrow3, Narrow4, Real1, Real2, Real3, helper, kernel
from simcore.kernels.ranking import Space
from simcore.kernels.selection import ANY, FAR, NEAR
from simcore.kernels.tile import TILE_ROWS, round_up
from simcore.kernels.vector import LANES, NARROW_LANES, get, load, load_first, maximum, put, splat, store, total

# Each block's state, one vector apiece. No row beyond distance × GROWTH + SLACK is truly as near.
NORM, ALONG, GROUP, GROWTH, SLACK, STATE = (NARROW_LANES * place for place in range(6))


class Narrow(NamedTuple):
    """One fit's members, and some blocks of queries."""

    rows: Array
    norms: Array
    groups: Array
    panels: Array
    axes: Array
    state: Array


@helper
def _largest(values: Array) -> float:
    most = splat(1e-150)
    for at in range(0, values.size, LANES):
        part = load_first(values, at, values.size - at)
        most = maximum(most, maximum(part, splat(0.0) - part))
    return total(most)


@kernel
def narrow_designs(
    design: Real3, weights: Real3, groups: Real1, labels: Int1, members: Int2, row_labels: Int2, row_weights: Real3,
    rows: Narrow2, facts: Narrow3, trees: Narrow4, sizes: Real2,
) -> None:  # fmt: skip
    """List each fit's members, with their labels, weights[member, weighting], rows, and facts: norms and groups.

    sizes[fit] holds their number, the factor that scales them, and whether each weight is 1. Trees may be empty.
    """
    n_weightings, dim, pitch = weights.shape[1], design.shape[2], row_weights.shape[2]
    for fit in range(len(design)):
        own, own_weights, own_labels, own_groups = members[fit], row_weights[fit], row_labels[fit], facts[fit, 1]
        n_rows, plain, unit = tile.list_members(weights[fit], own), True, 1 / _largest(design[fit])
        for j in range(n_rows):
            row = get(own, j)
            put(own_groups, j, get(groups, row))
            put(own_labels, j, get(labels, row))
            for s in range(pitch):  # lanes past the last weighting repeat it
                weight = get(weights, (fit * n_weightings + min(s, n_weightings - 1)) * weights.shape[2] + row)
                put(own_weights, j * pitch + s, weight)
                plain &= weight == 1
        facts[fit, 0, -1] = FAR
        tile.gather(design[fit], own[:n_rows], dim, unit, float(FAR), rows[fit], facts[fit, 0])
        boxes.measure_boxes(rows[fit], n_rows, dim, trees[fit])
        sizes[fit, 0], sizes[fit, 1], sizes[fit, 2] = n_rows, unit, plain


@helper
def prepare_block(
    space: Space, left_out: Array, first: int, last: int, dim: int, unit: float, narrow: Narrow, block: int
) -> None:
    """Pack a block of queries, and bound float32's error for each."""
    _, _, points, directions, feature_scales = space
    panels, axes, state = narrow.panels, narrow.axes, narrow.state
    at, place = block * dim * NARROW_LANES, block * STATE
    tile.pack(points, first, last, dim, -2.0 * unit, panels, at)
    if directions.size:
        tile.pack(directions, first, last, dim, 1.0, axes, at)
        store(state, place + ALONG, tile.dot(axes, at, axes, at, dim))
    store(state, place + NORM, tile.dot(panels, at, panels, at, dim) * splat(np.float32(0.25)))
    for lane in range(NARROW_LANES):
        query, norm = min(first + lane, last), get(state, place + NORM + lane)
        # |narrow − exact| ≤ error × (8 |q|² + 4 D²), since |x| ≤ |q| + D.
        error, widest = (dim + 8) * 2.0**-24, 1.0
        if directions.size:
            error *= 1.1 + 1.1 * math.sqrt(get(state, place + ALONG + lane))
        if feature_scales.size:
            for k in range(dim):
                widest = max(widest, feature_scales[query, k])
        growth = widest * (1 + 11 * error)
        slack = (8 * error * norm + NEAR) * (1 + growth)
        if not (norm < 1e20 and error < 0.04):  # beyond float32: every call is close
            growth, slack = 1.0, float(ANY)
            put(state, place + NORM + lane, 0.0)
            for k in range(at + lane, at + dim * NARROW_LANES, NARROW_LANES):
                panels[k] = axes[k] = 0.0
        put(state, place + GROUP + lane, get(left_out, 2 * query) if left_out.size else -1.0)
        put(state, place + GROWTH + lane, growth)
        put(state, place + SLACK + lane, slack)
    if directions.size:
        store(state, place + ALONG, tile.dot(panels, at, axes, at, dim) * splat(np.float32(0.5)))


@helper
def distances(
    narrow: Narrow, block: int, first: int, real: int, dim: int, stretched: bool, leaving: bool, out: Array
) -> None:
    rows, norms, groups, panels, axes, state = narrow
    at, place, count = block * dim * NARROW_LANES, block * STATE, round_up(real, TILE_ROWS)
    tile.distances(rows, norms, first, count, dim, panels, at, load(state, place + NORM), out)
    if stretched and tile.any_length(axes, at, dim):
        tile.stretch(rows, first, count, dim, axes, at, load(state, place + ALONG), out)
    if leaving:
        tile.leave_out(groups, first, real, load(state, place + GROUP), splat(np.float32(1)), splat(FAR), out)
