"""The best shift of one class's offset, from one sort of the points' margins."""

import numpy as np

from simcore.kernels.decisions import TIE, reaches, tie_floor
from simcore.kernels.jit import Int1, Int2, Real1, Real2, Real3, kernel
from simcore.kernels.vector import (
    LANES,
    fma,
    get,
    load_first,
    maximum,
    splat,
    store_first,
    total,
    where_at_most,
    where_equal,
)

EQUAL_ERRORS = 1e-12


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


@kernel
def best_shifts(margins: Real2, changes: Real2, order: Int2, errors: Real1, shifts: Real1) -> None:
    """Among the gaps between margins with the least error, the midpoint nearest 0; 0 if two are equally near.

    The errors start as the floors. The two unbounded gaps count as two units wide.
    """
    n_points = margins.shape[1]
    for search in range(len(margins)):
        at = search * n_points
        error, least, shift, balanced = errors[search], np.inf, 0.0, False
        below = get(margins, at + get(order, at)) - 2
        if below == np.inf:
            shifts[search] = 0.0
            continue
        for rank in range(n_points + 1):
            point = at + get(order, at + min(rank, n_points - 1))
            above = get(margins, point) if rank < n_points else np.inf
            if error < least + EQUAL_ERRORS and (rank == 0 or above - below > 4 * TIE * max(1.0, abs(below))):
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
