"""The best shift of one class's offset, from one sort of the points' margins."""

import numpy as np

from simcore.kernels.decisions import TIE, tie_floor
from simcore.kernels.jit import Int1, Int2, Real1, Real2, Real3, kernel
from simcore.kernels.vector import get, put

EQUAL_ERRORS = 1e-12


@kernel
def list_margins(
    scores: Real3,
    offsets: Real2,
    labels: Int2,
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
    step = n_searches * n_points
    for listed in range(len(searches)):
        search, floor = searches[listed], 0.0
        fit, own_offsets = search // (n_searches // len(labels)), offsets[search]
        for i in range(n_points):
            at, label, weight = search * n_points + i, labels[fit, i], weights[fit, i]
            if n_classes == 2:
                rival = get(scores, at + (1 - moved) * step) + get(own_offsets, 1 - moved)
                before = 1.0 if label == moved else 0.0
            else:
                rival, tied = -np.inf, 0
                for c in range(n_classes):
                    if c != moved:
                        rival = max(rival, get(scores, at + c * step) + get(own_offsets, c))
                for c in range(n_classes):
                    tied += c != moved and get(scores, at + c * step) + get(own_offsets, c) >= tie_floor(rival)
                own = get(scores, at + label * step) + get(own_offsets, label)
                before = 1 - (label != moved and own >= tie_floor(rival)) / tied
            margin = rival - get(scores, at + moved * step) - get(own_offsets, moved)
            if np.isnan(margin):
                before = prior_errors[label]
            change = weight * ((label != moved) - before)
            floor += weight * before
            if margin == -np.inf:
                floor += change
            put(margins, listed * n_points + i, margin if change != 0 and margin > -np.inf else np.inf)
            put(changes, listed * n_points + i, change)
        floors[listed] = floor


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
