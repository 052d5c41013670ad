"""The best shift of one class's offset, from one sort of the margins. See `margins` for the terms.

Each lane sorts and scans a search of its own, with no branch on the data.
"""

from typing import NamedTuple

import numpy as np

from simcore.kernels.decisions.choices import TIE
from simcore.kernels.decisions.condensing import Margins, condense, new_margins
from simcore.kernels.decisions.margins import EQUAL_ERRORS, ScoredPoints, list_margins
from simcore.kernels.jit import Array, Int1, Real1, allocator, helper, inlined, kernel
from simcore.kernels.networks import power_of_two, sort_all, sortable
from simcore.kernels.vectors import (
    LANES,
    Vector,
    aligned,
    get,
    load,
    maximum,
    minimum,
    put,
    splat,
    store,
    store_first,
    where_at_most,
    where_equal,
)

LEAST_GAP = 4 * TIE  # times max(1, |margin|): a shift halfway across it ties with neither side
LAST_KEY = int(np.finfo(np.float64).max.view(np.int64))  # for an infinite margin, which has no bits to spare


class _Ranked(NamedTuple):
    """The margins of a search in each lane. The arrays are flat, and [rank, lane]."""

    keys: Array  # a margin with its number in the lowest bits, which moves it far less than LEAST_GAP
    key_bits: Array  # the same, as integers
    margins: Array
    changes: Array
    ceilings: Array  # the least margin from that rank on, since the keys may have misplaced it among its ties


@allocator
def _new_ranked(size: int) -> _Ranked:
    keys = aligned(size, np.float64)
    margins = aligned(size, np.float64)
    changes = aligned(size, np.float64)
    return _Ranked(keys, keys.view(np.int64), margins, changes, aligned(size, np.float64))


@helper
def _rank(listed: Margins, counts: Array, ranked: _Ranked) -> int:
    """Sort the first counts[lane] of each lane's listed margins. Returns the ranks; the last one's are infinite."""
    capacity = len(listed.values) // LANES
    n_points = 0
    for lane in range(LANES):
        n_points = max(n_points, counts[lane])
    n_slots = sortable(n_points)
    number_mask = power_of_two(n_slots) - 1
    for lane in range(LANES):
        start = lane * capacity
        for i in range(counts[lane], n_slots):
            put(listed.values, start + i, np.inf)
            put(listed.changes, start + i, 0.0)
        for i in range(n_slots):
            bits = min(get(listed.bits, start + i), LAST_KEY)
            put(ranked.key_bits, i * LANES + lane, bits & ~number_mask | i)
    sort_all(ranked.keys, n_slots)
    for at in range(0, n_points * LANES, LANES):
        for lane in range(LANES):
            point = lane * capacity + (get(ranked.key_bits, at + lane) & number_mask)
            put(ranked.margins, at + lane, get(listed.values, point))
            put(ranked.changes, at + lane, get(listed.changes, point))
    store(ranked.margins, n_points * LANES, splat(np.inf))
    store(ranked.changes, n_points * LANES, splat(0.0))
    ceiling = splat(np.inf)
    for at in range(n_points * LANES, -1, -LANES):
        ceiling = minimum(ceiling, load(ranked.margins, at))
        store(ranked.ceilings, at, ceiling)
    return n_points + 1


@inlined
def _magnitude(values: Vector) -> Vector:
    """|values|, but at least 1."""
    return maximum(maximum(values, splat(0.0) - values), splat(1.0))


@helper
def _measure_gaps(ranked: _Ranked, n_ranks: int, error: Vector) -> Vector:
    """Turn the sorted margins into the midpoints below them, and the changes into the errors there.

    The last rank's margins are infinite. Where there is no gap, so is the error. Returns the least error.
    """
    never = splat(np.inf)
    least = never
    _, _, margins, changes, ceilings = ranked
    below = load(ceilings, 0) - splat(2.0)
    for rank in range(n_ranks):
        above = load(ceilings, rank * LANES)
        margin = load(margins, rank * LANES)
        change = load(changes, rank * LANES)
        gap_error = where_at_most(splat(LEAST_GAP) * _magnitude(below), above - below, error, never) if rank else error
        store(margins, rank * LANES, where_equal(above, never, below + splat(1.0), (below + above) * splat(0.5)))
        store(changes, rank * LANES, gap_error)
        least = minimum(least, gap_error)
        error = error + change
        below = maximum(below, margin)
    return least


@helper
def _nearest_best(midpoints: Array, errors: Array, n_ranks: int, least: Vector) -> Vector:
    """Of the midpoints with the least error, the one nearest 0; and 0 if two are as near, or there is none."""
    zero = splat(0.0)
    never = splat(np.inf)
    up = down = never  # the distances to the nearest on each side
    for at in range(0, n_ranks * LANES, LANES):
        midpoint = where_at_most(load(errors, at), least + splat(EQUAL_ERRORS), load(midpoints, at), never)
        up = where_at_most(zero, midpoint, minimum(up, midpoint), up)
        down = where_at_most(zero, midpoint, down, minimum(down, zero - midpoint))
    tolerance = splat(TIE) * _magnitude(minimum(up, down))
    return where_at_most(tolerance, down - up, up, where_at_most(tolerance, up - down, zero - down, zero))


@kernel
def best_shifts(points: ScoredPoints, searches: Int1, moved: int, condensing: bool, errors: Real1, out: Real1) -> None:
    """For the listed searches: the least errors that a shift gives, and those shifts.

    A shift is the midpoint of a gap between margins. The two unbounded gaps count as two units wide.
    Where `condensing` may have lost the best gap, as ties can make it do, the error is NaN.
    """
    n_points = points.scores.shape[2]
    capacity = sortable(n_points) + LANES
    listed = new_margins(LANES * capacity)  # a run for each lane
    ranked = _new_ranked(capacity * LANES)
    counts = np.zeros(LANES, np.int64)
    first_errors = np.zeros(LANES)
    required = np.zeros(LANES)
    for first in range(0, len(searches), LANES):
        n_lanes = min(LANES, len(searches) - first)
        for lane in range(n_lanes):
            start = lane * capacity
            margins = Margins(
                listed.values[start:], listed.bits[start:], listed.changes[start:], listed.bands, listed.extremes
            )
            first_errors[lane] = list_margins(points, searches[first + lane], moved, margins.values, margins.changes)
            counts[lane], change = condense(margins, n_points) if condensing else (n_points, np.inf)
            required[lane] = first_errors[lane] + change
        n_ranks = _rank(listed, counts, ranked)
        least = _measure_gaps(ranked, n_ranks, load(first_errors, 0))
        store_first(errors, first, where_at_most(least, load(required, 0), least, splat(np.nan)), n_lanes)
        store_first(out, first, _nearest_best(ranked.margins, ranked.changes, n_ranks, least), n_lanes)
