"""The best shift of one class's offset, from one sort of the margins that can matter."""

import numpy as np

from simcore.kernels.decisions import TIE, reaches, tie_floor
from simcore.kernels.jit import Int1, Int2, Real1, Real2, Real3, inlined, kernel
from simcore.kernels.vector import (
    LANES,
    fma,
    get,
    load_first,
    maximum,
    put,
    splat,
    store_first,
    total,
    where_at_most,
    where_equal,
)

EQUAL_ERRORS = 1e-12
# Bands of margins: four to an octave from 2^−16 to 2^16, on each side of zero. A float's leading bits name its band.
SIDE_BANDS, BAND_SHIFT, FIRST_BAND = 128, 50, (1023 - 16) * 4


@kernel
def list_margins(
    scores: Real3,
    offsets: Real2,
    labels: Real2,
    weights: Real2,
    prior_errors: Real1,
    searches: Int1,
    moved: int,
    margins: Real2,
    changes: Real2,
    floors: Real1,
) -> None:
    """For each listed search: the shift at which each point turns to the moved class, and what that does to the error.

    scores[class, search, point]; consecutive searches share a row of labels and weights. A floor is the error
    before any point has turned. Points whose error no shift changes get an infinite margin. Where every
    density is zero the priors decide, with the given error for each label.
    """
    n_classes, n_searches, n_points = scores.shape
    step, zero, one, lowest = n_searches * n_points, splat(0.0), splat(1.0), splat(-np.inf)
    for listed in range(len(searches)):
        search, floor = searches[listed], zero
        labels_at, own_offsets = search // (n_searches // len(labels)) * n_points, offsets[search]
        for i in range(0, n_points, LANES):
            at, count = search * n_points + i, n_points - i
            label, weight = load_first(labels, labels_at + i, count), load_first(weights, labels_at + i, count)
            rival, tied, right, by_priors = lowest, zero, zero, zero
            for c in range(n_classes):
                by_priors = where_equal(label, splat(float(c)), splat(prior_errors[c]), by_priors)
                if c != moved:
                    rival = maximum(rival, load_first(scores, at + c * step, count) + splat(own_offsets[c]))
            least = tie_floor(rival)
            for c in range(n_classes):
                if c != moved:
                    among = reaches(load_first(scores, at + c * step, count) + splat(own_offsets[c]), least)
                    tied, right = tied + among, where_equal(label, splat(float(c)), among, right)
            margin = rival - load_first(scores, at + moved * step, count) - splat(own_offsets[moved])
            before = where_equal(margin, margin, one - right / maximum(tied, one), by_priors)
            change = weight * (where_equal(label, splat(float(moved)), zero, one) - before)
            floor = fma(weight, before, floor) + where_equal(margin, lowest, change, zero)
            margin = where_at_most(splat(-1.7e308), margin, margin, splat(np.inf))
            store_first(margins, listed * n_points + i, where_equal(change, zero, splat(np.inf), margin), count)
            store_first(changes, listed * n_points + i, change, count)
        floors[listed] = total(floor)


@inlined
def _is_gap(below: float, above: float) -> bool:
    return above - below > 4 * TIE * max(1.0, abs(below))


@inlined
def _band_of(bits: int) -> int:
    step = min(max((bits >> BAND_SHIFT & 0x1FFF) - FIRST_BAND, 0), SIDE_BANDS - 1)
    return SIDE_BANDS + (step ^ bits >> 63)


@kernel
def condense(margins: Real2, changes: Real2) -> int:
    """Leave fewer points to sort, with the same best gaps, and return the most that any search has left.

    A band in which even all the gains cannot reach the error at some gap between bands holds no best gap. A run
    of such bands becomes two points: its first, with all its losses, and its last, with all its gains.
    """
    n_points, bits, most = margins.shape[1], margins.view(np.int64), 1
    bands, kept = np.empty((2 * SIDE_BANDS, 4)), np.empty(2 * SIDE_BANDS + 1, np.int64)
    counts = np.empty(len(margins), np.int64)
    for search in range(len(margins)):
        start = search * n_points
        for b in range(2 * SIDE_BANDS):
            bands[b, 0], bands[b, 1], bands[b, 2], bands[b, 3] = np.inf, -np.inf, 0.0, 0.0
        for i in range(start, start + n_points):
            margin, change, at = get(margins, i), get(changes, i), 4 * _band_of(get(bits, i))
            if margin < np.inf:
                put(bands, at, min(get(bands, at), margin))
                put(bands, at + 1, max(get(bands, at + 1), margin))
                put(bands, at + 2 + (change < 0), get(bands, at + 2 + (change < 0)) + change)
        error, least, below = 0.0, 0.0, -np.inf
        for b in range(2 * SIDE_BANDS):
            if bands[b, 0] < np.inf:
                least = min(least, error) if _is_gap(below, bands[b, 0]) else least
                error, below = error + bands[b, 2] + bands[b, 3], bands[b, 1]
        error, least, end = 0.0, min(least, error), start
        for b in range(2 * SIDE_BANDS):
            kept[b] = bands[b, 0] < np.inf and error + bands[b, 3] < least + 100 * EQUAL_ERRORS
            error += bands[b, 2] + bands[b, 3]
        kept[2 * SIDE_BANDS] = 1  # ends the last run
        for i in range(start, start + n_points):
            margin, wanted = get(margins, i), get(kept, _band_of(get(bits, i)))
            put(margins, end, margin)
            put(changes, end, get(changes, i))
            end += wanted & (margin < np.inf)
        first, last, losses, gains = np.inf, -np.inf, 0.0, 0.0
        for b in range(2 * SIDE_BANDS + 1):
            if not kept[b]:
                first, last = min(first, bands[b, 0]), max(last, bands[b, 1])
                losses, gains = losses + bands[b, 2], gains + bands[b, 3]
            elif first < np.inf:
                if first < last:
                    put(margins, end, first)
                    put(changes, end, losses)
                    end, losses = end + 1, 0.0
                put(margins, end, last)
                put(changes, end, losses + gains)
                end, first, last, losses, gains = end + 1, np.inf, -np.inf, 0.0, 0.0
        counts[search], most = end - start, max(most, end - start)
    for search in range(len(margins)):
        for i in range(counts[search], most):
            margins[search, i] = np.inf
    return most


@kernel
def best_shifts(margins: Real2, changes: Real2, order: Int2, errors: Real1, shifts: Real1) -> None:
    """Among the gaps between margins with the least error, the midpoint nearest 0; 0 if two are equally near.

    The errors start as the floors. The two unbounded gaps count as two units wide. Only the ordered points count.
    """
    n_points = order.shape[1]
    for search in range(len(margins)):
        at, ranks = search * margins.shape[1], search * n_points
        error, least, shift, balanced = errors[search], np.inf, 0.0, False
        below = get(margins, at + get(order, ranks)) - 2
        if below == np.inf:
            shifts[search] = 0.0
            continue
        for rank in range(n_points + 1):
            point = at + get(order, ranks + min(rank, n_points - 1))
            above = get(margins, point) if rank < n_points else np.inf
            if error < least + EQUAL_ERRORS and (rank == 0 or _is_gap(below, above)):
                middle = (below + above) / 2 if above < np.inf else below + 1
                nearer = abs(shift) - abs(middle)
                if error < least - EQUAL_ERRORS or nearer > TIE * max(1.0, abs(middle)):
                    least, shift, balanced = error, middle, False
                elif nearer > -TIE * max(1.0, abs(middle)):
                    balanced = True
            if above == np.inf:
                break
            error += get(changes, point)
            below = above
        errors[search], shifts[search] = least, 0.0 if balanced else shift
