"""Nearest neighbours: one list per query serves every k, and every resample.

float32 tiles only filter and sort, under an error bound; `ranking` settles the close calls in float64.
"""

import math
from typing import NamedTuple

import numpy as np

from simcore.kernels import boxes, ranking, selection, tile, walking
from simcore.kernels.boxes import SHELF
from simcore.kernels.jit import Array, Int1, Int2, Real1, Real3, Real5, helper, kernel
from simcore.kernels.ranking import Space, power_of_two
from simcore.kernels.selection import ANY, CHUNK, FAR, NEAR, Sieve
from simcore.kernels.tile import TILE_ROWS, round_up
from simcore.kernels.vector import (
    LANES,
    NARROW_LANES,
    aligned,
    get,
    lanes_at_most,
    load,
    load_first,
    maximum,
    put,
    splat,
    store,
    total,
)

BLOCKS = 16  # blocks of queries that share each chunk of the design while it is in cache
# Up to this many rows for each place in the list, sorting them all is cheaper than sieving them first.
SORTED_PER_PLACE, MOST_SORTED = 40, 2048
# Each block's state, one vector apiece. No row beyond distance × GROWTH + SLACK is truly as near.
NORM, ALONG, GROUP, GROWTH, SLACK, STATE = (NARROW_LANES * place for place in range(6))


class Narrow(NamedTuple):
    """The members and some blocks of queries, scaled into float32."""

    rows: Array
    norms: Array
    groups: Array
    panels: Array
    axes: Array
    state: Array
    boxes: Array  # of the chunks; empty where the rows lie in no useful order
    shelves: Array


@helper
def _largest(values: Array) -> float:
    most = splat(1e-150)
    for at in range(0, values.size, LANES):
        part = load_first(values, at, values.size - at)
        most = maximum(most, maximum(part, splat(0.0) - part))
    return total(most)


@helper
def _prepare_block(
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
def _distances(
    narrow: Narrow, block: int, first: int, real: int, dim: int, stretched: bool, leaving: bool, out: Array
) -> None:
    rows, norms, groups, panels, axes, state = narrow[:6]
    at, place, count = block * dim * NARROW_LANES, block * STATE, round_up(real, TILE_ROWS)
    tile.distances(rows, norms, first, count, dim, panels, at, load(state, place + NORM), out)
    if stretched and tile.any_length(axes, at, dim):
        tile.stretch(rows, first, count, dim, axes, at, load(state, place + ALONG), out)
    if leaving:
        tile.leave_out(groups, first, real, load(state, place + GROUP), splat(np.float32(1)), splat(FAR), out)


@helper
def _sift_all(
    narrow: Narrow, sieve: Sieve, n_blocks: int, n_rows: int, dim: int, length: int, stretched: bool, leaving: bool
) -> None:
    for first in range(0, n_rows, CHUNK):
        real = min(CHUNK, n_rows - first)
        for b in range(n_blocks):
            growth, slack = load(narrow.state, b * STATE + GROWTH), load(narrow.state, b * STATE + SLACK)
            _distances(narrow, b, first, real, dim, stretched, leaving, sieve.chunk)
            if first < 32 * length:  # later chunks would lower the limit too little
                selection.lower(sieve, b, first, real)
                selection.tighten(sieve, b, length, growth, slack)
            selection.sift(sieve, b, first, round_up(real, TILE_ROWS), length, growth, slack)


@helper
def _sift_near(
    narrow: Narrow, sieve: Sieve, n_rows: int, dim: int, length: int, stretched: bool, leaving: bool
) -> None:
    """For one block. The boxes that hold a query first set a limit, which rules most others out."""
    growth, slack = load(narrow.state, GROWTH), load(narrow.state, SLACK)
    n_chunks, limit = (n_rows + CHUNK - 1) // CHUNK, splat(np.float32(0))
    for listing in (False, True):
        for shelf in range((n_chunks + SHELF - 1) // SHELF):
            if not lanes_at_most(boxes.distance_to(narrow.shelves, shelf, dim, narrow.panels, 0), limit):
                continue
            for chunk in range(shelf * SHELF, min((shelf + 1) * SHELF, n_chunks)):
                if not lanes_at_most(boxes.distance_to(narrow.boxes, chunk, dim, narrow.panels, 0), limit):
                    continue
                first, real = chunk * CHUNK, min(CHUNK, n_rows - chunk * CHUNK)
                _distances(narrow, 0, first, real, dim, stretched, leaving, sieve.chunk)
                if listing:
                    selection.sift(sieve, 0, first, round_up(real, TILE_ROWS), length, growth, slack)
                    limit = load(sieve.limits, 0)
                else:
                    selection.lower(sieve, 0, first, real)
        if not listing:
            selection.tighten(sieve, 0, length, growth, slack)
            limit = load(sieve.limits, 0)


@helper
def _search(
    space: Space, left_out: Array, narrow: Narrow, sieve: Sieve, lists: ranking.Lists, n_rows: int, dim: int,
    unit: float, weights: Array, plain: bool, labels: Array, ks: Array, spare: int, voting: bool, sums: Array,
    span: Array, out: Array, out_at: int,
) -> None:  # fmt: skip
    """All the queries of one fit."""
    length, state = ks[len(ks) - 1] + spare, narrow.state
    stretched, leaving = space.directions.size > 0, left_out.size > 0
    sieving = n_rows > min(SORTED_PER_PLACE * power_of_two(length), MOST_SORTED) and n_rows > 4 * length
    most_blocks = len(sieve.counts) // NARROW_LANES if sieving else 1
    if narrow.boxes.size:
        boxes.measure_boxes(narrow.rows, n_rows, dim, CHUNK, narrow.boxes)
        boxes.measure_boxes(narrow.boxes, 2 * ((n_rows + CHUNK - 1) // CHUNK), dim, 2 * SHELF, narrow.shelves)
    for start in range(span[2], span[3], most_blocks * NARROW_LANES):
        n_blocks = min(most_blocks, (span[3] - 1 - start) // NARROW_LANES + 1)
        for b in range(n_blocks):
            _prepare_block(space, left_out, start + b * NARROW_LANES, span[3] - 1, dim, unit, narrow, b)
            if sieving:
                selection.clear(sieve, b)
        if sieving and narrow.boxes.size:
            _sift_near(narrow, sieve, n_rows, dim, length, stretched, leaving)
        elif sieving:
            _sift_all(narrow, sieve, n_blocks, n_rows, dim, length, stretched, leaving)
        for b in range(n_blocks):
            first, count, pitch = start + b * NARROW_LANES, n_rows, 0
            if sieving:
                count, pitch = selection.collect(sieve, b, lists.keys), len(sieve.counts)
            else:
                _distances(narrow, b, 0, n_rows, dim, stretched, leaving, lists.keys)
            growth, slack = load(state, b * STATE + GROWTH), load(state, b * STATE + SLACK)
            n_lanes, candidates = min(NARROW_LANES, span[3] - first), sieve.candidates[b * NARROW_LANES :]
            ranking.rank(space, lists, count, length, growth, slack, candidates, pitch, first, n_lanes)
            if out.shape[2] > 1:
                walking.walk_weightings(
                    space, lists, length, weights, labels, ks, voting, sums, first, n_lanes, out, out_at
                )
            else:
                walking.walk(
                    space, lists, weights, plain, labels, ks, sums[: len(out) * voting], first, n_lanes, out, out_at
                )


@kernel
def nearest(
    design: Real3, weights: Real3, groups: Real1, points: Real3, directions: Real3, feature_scales: Real3,
    left_out: Real3, dim: int, labels: Int1, ks: Int2, spare: int, voting: bool, tiled: bool, span: Int1,
    out: Real5,
) -> None:  # fmt: skip
    """out[0, fit, weighting, rung, query]: the squared distance that holds weight ks[fit, rung], or all there is.

    If `voting`, out[class, …] instead divides that weight among the classes. The ks ascend. Lists are `spare`
    longer than the largest k; where one is too short for a weighting, the result is NaN. The other arguments
    are those of `density.log_kernel_sums`, except that distances are not multiplied by the scale. `tiled` says
    that rows, and queries, which lie near each other come together.
    """
    capacity, longest = design.shape[1] + 2 * TILE_ROWS, 1
    for fit in range(span[0], span[1]):
        longest = max(longest, min(ks[fit, ks.shape[1] - 1] + spare, capacity))
    slots = capacity + power_of_two(longest)
    n_blocks = max(
        1, min(1 if tiled else BLOCKS, 2**25 // (slots * NARROW_LANES), (span[3] - span[2]) // NARROW_LANES + 1)
    )
    sieve, lists = selection.new_sieve(slots, n_blocks, power_of_two(3 * longest)), ranking.new_lists(slots)
    narrow = Narrow(
        aligned(capacity * dim, np.float32),
        aligned(capacity, np.float32),
        aligned(capacity, np.float32),
        aligned(n_blocks * dim * NARROW_LANES, np.float32),
        aligned(n_blocks * dim * NARROW_LANES, np.float32),
        aligned(n_blocks * STATE, np.float32),
        np.empty(2 * dim * (capacity // CHUNK + 1) * tiled, np.float32),
        np.empty(2 * dim * (capacity // CHUNK + 1), np.float32),
    )
    narrow.norms[capacity - 1] = FAR
    members, row_labels = np.empty(capacity, np.int64), np.empty(capacity, np.int32)
    n_weightings, sums = weights.shape[1], aligned(len(out) * LANES, np.float64)
    pitch = 1 if n_weightings == 1 else round_up(n_weightings, LANES)
    row_weights = aligned(capacity * pitch, np.float64).reshape(capacity, pitch)

    for fit in range(span[0], span[1]):
        space = Space(
            design[fit],
            members,
            points[fit if len(points) > 1 else 0],
            directions[fit if directions.size else 0],
            feature_scales[fit if feature_scales.size else 0],
        )
        n_rows, plain, unit = tile.list_members(weights[fit], members), True, 1 / _largest(space.design)
        for j in range(n_rows):
            row = get(members, j)
            put(narrow.groups, j, get(groups, row))
            put(row_labels, j, get(labels, row))
            for s in range(pitch):  # lanes past the last weighting repeat it
                weight = get(weights, (fit * n_weightings + min(s, n_weightings - 1)) * weights.shape[2] + row)
                put(row_weights, j * pitch + s, weight)
                plain &= weight == 1
        tile.gather(space.design, members[:n_rows], dim, unit, float(FAR), narrow.rows, narrow.norms)
        _search(
            space, left_out[fit if left_out.size else 0], narrow, sieve, lists, n_rows, dim, unit, row_weights, plain,
            row_labels, ks[fit], spare, voting, sums, span, out, fit * (out.size // len(out) // out.shape[1]),
        )  # fmt: skip
