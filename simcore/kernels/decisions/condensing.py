"""Leaving fewer margins to sort. See `margins` for the terms.

A histogram of the changes gives the least error at an edge between its bands. A band in which even all the gains cannot
reach that error holds no best gap, provided that some gap does reach it. The run of such bands at each end is a tail,
and becomes two points: its first, with all its losses, and its last, with all its gains.
"""

import math
from typing import NamedTuple

import numpy as np

from simcore.kernels.decisions.margins import EQUAL_ERRORS
from simcore.kernels.jit import Array, allocator, helper, inlined
from simcore.kernels.vectors import (
    LANES,
    aligned,
    get,
    lanes_at_most,
    load,
    lowest_bit,
    maximum,
    minimum,
    put,
    splat,
    store,
    total,
    where_at_most,
)

# The histogram has four bands to an octave, from 2^−12 to 2^12 on each side of zero.
BANDS_PER_SIDE = 96
N_BANDS = 2 * BANDS_PER_SIDE
# A float's exponent and the first two bits of its mantissa name its band.
BAND_SHIFT = 50
FIRST_BAND = (1023 - 12) * 4
_STARTS = (np.arange(FIRST_BAND + 1, FIRST_BAND + BANDS_PER_SIDE) << BAND_SHIFT).view(np.float64)
EDGES = np.concatenate([[-np.inf], np.nextafter(-_STARTS[::-1], 0), [0.0], _STARTS, [np.inf]])  # the bands' least
CLEARLY = 100 * EQUAL_ERRORS  # worse


class Margins(NamedTuple):
    """One search's points in whole vectors, with room for condensing them."""

    values: Array  # [point]
    bits: Array  # the same, as integers
    changes: Array  # [point]
    bands: Array  # [band, 2], flat: the sums of its losses and of its gains
    extremes: Array  # [2, lane], flat


class Tail(NamedTuple):
    first: float  # margin; infinite if there is none
    last: float
    losses: float
    gains: float


@allocator
def new_margins(capacity: int) -> Margins:
    values = aligned(capacity, np.float64)
    changes = aligned(capacity, np.float64)
    bands = aligned(2 * N_BANDS, np.float64)
    return Margins(values, values.view(np.int64), changes, bands, aligned(2 * LANES, np.float64))


@inlined
def _band_of(bits: int) -> int:
    """Of the margin with these bits. Bands ascend with the margins."""
    step = min(max((bits >> BAND_SHIFT & 0x1FFF) - FIRST_BAND, 0), BANDS_PER_SIDE - 1)
    return BANDS_PER_SIDE + (step ^ bits >> 63)  # a negative margin's step becomes −1 − step


@helper
def _window(margins: Margins, n_points: int) -> tuple[float, float, float]:
    """The two edges between the tails, and the least change of the error at any edge."""
    bands = margins.bands
    for at in range(0, 2 * N_BANDS, LANES):
        store(bands, at, splat(0.0))
    for i in range(n_points):
        change = get(margins.changes, i)
        at = 2 * _band_of(get(margins.bits, i)) + (change < 0)
        put(bands, at, get(bands, at) + change)

    error = least = 0.0
    for band in range(N_BANDS):
        losses = get(bands, 2 * band)
        gains = get(bands, 2 * band + 1)
        put(bands, 2 * band, error + gains)  # the least that the error can be within it
        error += losses + gains
        least = min(least, error)
    first = 0
    while first < N_BANDS - 1 and get(bands, 2 * first) > least + 2 * CLEARLY:
        first += 1
    last = N_BANDS - 1
    while last > first and get(bands, 2 * last) > least + 2 * CLEARLY:
        last -= 1
    return EDGES[first], EDGES[last + 1], least


@helper
def _tail(margins: Margins, n_points: int, low: float, high: float) -> Tail:
    """Of the margins from `low` and below `high`."""
    zero = losses = gains = splat(0.0)
    first = splat(np.inf)
    last = splat(-np.inf)
    outside = splat(np.nan)
    for at in range(0, n_points, LANES):
        margin = load(margins.values, at)
        margin = where_at_most(splat(low), margin, where_at_most(splat(high), margin, outside, margin), outside)
        change = where_at_most(margin, margin, load(margins.changes, at), zero)
        first = minimum(margin, first)
        last = maximum(margin, last)
        losses = losses + maximum(change, zero)
        gains = gains + minimum(change, zero)
    store(margins.extremes, 0, first)
    store(margins.extremes, LANES, last)
    least = math.inf
    greatest = -math.inf
    for lane in range(LANES):
        least = min(least, get(margins.extremes, lane))
        greatest = max(greatest, get(margins.extremes, LANES + lane))
    return Tail(least, greatest, total(losses), total(gains))


@inlined
def _append(margins: Margins, end: int, margin: float, change: float) -> int:
    put(margins.values, end, margin)
    put(margins.changes, end, change)
    return end + 1


@helper
def condense(margins: Margins, n_points: int) -> tuple[int, float]:
    """Condense the points in place. Returns how many are left, and a change of the error that some gap must reach."""
    low, high, least = _window(margins, n_points)
    below = _tail(margins, n_points, -np.inf, low)
    above = _tail(margins, n_points, high, np.inf)

    end = 0
    for at in range(0, n_points, LANES):
        margin = load(margins.values, at)
        inside = lanes_at_most(splat(low), margin) & ~lanes_at_most(splat(high), margin)
        while inside:
            i = at + lowest_bit(inside)
            inside &= inside - 1
            end = _append(margins, end, get(margins.values, i), get(margins.changes, i))

    for tail in (below, above):
        if tail.first < tail.last:
            end = _append(margins, end, tail.first, tail.losses)
            end = _append(margins, end, tail.last, tail.gains)
        elif tail.first == tail.last:
            end = _append(margins, end, tail.first, tail.losses + tail.gains)
    return end, least + CLEARLY
