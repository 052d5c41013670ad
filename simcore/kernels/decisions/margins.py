"""What shifting one class's offset does to each point.

A point's margin is the shift at which it turns to the moved class, and its change is what that does to the error.
A search is one set of scores, such as one fit at one rung.
"""

from typing import NamedTuple

import numpy as np

from simcore.kernels.decisions.choices import reaches, tie_floor
from simcore.kernels.jit import Array, Real1, Real2, Real3, helper, inlined
from simcore.kernels.vectors import (
    LANES,
    Vector,
    fma,
    get,
    lanes_at_most,
    load_first,
    maximum,
    minimum,
    splat,
    store,
    total,
    where_at_most,
    where_equal,
)

EQUAL_ERRORS = 1e-12
LOWEST_FINITE = -1.7e308


class ScoredPoints(NamedTuple):
    """Each fit has an equal run of consecutive searches."""

    scores: Real3  # [class, search, point]
    offsets: Real2  # [search, class]: added to the scores
    labels: Real2  # [fit, point]
    weights: Real2  # [fit, point]: what each counts for in the error
    prior_errors: Real1  # [class]: the error on a point of that class if every density is zero, and the priors decide


@helper
def list_margins(points: ScoredPoints, search: int, moved: int, margins: Array, changes: Array) -> float:
    """Fill in margins and changes [point], in whole vectors, and return the error before any point has turned.

    A point whose error no shift changes gets an infinite margin, and no change.
    """
    n_classes = len(points.scores)
    if n_classes == 2 and moved == 0:  # with these as constants, the loops over classes vanish
        return _list_margins(points, search, 2, 0, margins, changes)
    return _list_margins(points, search, n_classes, moved, margins, changes)


@inlined
def _error_with_ties(points: ScoredPoints, search: int, moved: int, first: int, floor: Vector, label: Vector) -> Vector:
    """Of the decision among the other classes, of which several may reach the floor, or none be possible."""
    scores, offsets, _, _, prior_errors = points
    n_classes, n_searches, n_points = scores.shape
    prior_error = n_tied = label_is_best = splat(0.0)
    highest = impossible = splat(-np.inf)
    for c in range(n_classes):
        score = load_first(scores, (c * n_searches + search) * n_points + first, n_points - first)
        highest = maximum(highest, score)
        prior_error = where_equal(label, splat(float(c)), splat(prior_errors[c]), prior_error)
        if c != moved:
            is_best = reaches(score + splat(offsets[search, c]), floor)
            n_tied = n_tied + is_best
            label_is_best = where_equal(label, splat(float(c)), is_best, label_is_best)
    return where_equal(highest, impossible, prior_error, splat(1.0) - label_is_best / maximum(n_tied, splat(1.0)))


@inlined
def _list_margins(
    points: ScoredPoints, search: int, n_classes: int, moved: int, margins: Array, changes: Array
) -> float:
    scores, offsets, labels, weights, _ = points
    _, n_searches, n_points = scores.shape
    class_step = n_searches * n_points
    zero = splat(0.0)
    one = splat(1.0)
    impossible = splat(-np.inf)
    never = splat(np.inf)
    fit = search // (n_searches // len(labels))
    class_offsets = offsets[search]
    summed_errors = zero
    for first in range(0, n_points, LANES):
        at = search * n_points + first
        count = n_points - first
        label = load_first(labels, fit * n_points + first, count)
        weight = load_first(weights, fit * n_points + first, count)

        # The decision among the other classes.
        rival = runner_up = impossible
        choice = zero
        for c in range(n_classes):
            if c != moved:
                score = load_first(scores, at + c * class_step, count) + splat(get(class_offsets, c))
                choice = where_at_most(rival, score, splat(float(c)), choice)
                runner_up = maximum(runner_up, minimum(rival, score))
                rival = maximum(rival, score)
        before = where_equal(label, choice, zero, one)
        floor = tie_floor(rival)
        if lanes_at_most(floor, runner_up) & ~lanes_at_most(weight, zero):
            before = _error_with_ties(points, search, moved, first, floor, label)

        # The margin is NaN where every class is impossible, and −∞ where the point has always turned.
        margin = rival - load_first(scores, at + moved * class_step, count) - splat(get(class_offsets, moved))
        after = where_equal(label, splat(float(moved)), zero, one)
        change = weight * (after - before)
        summed_errors = fma(weight, before, summed_errors) + where_equal(margin, impossible, change, zero)
        margin = where_at_most(splat(LOWEST_FINITE), margin, margin, never)
        store(margins, first, where_equal(change, zero, never, margin + zero))  # and never −0
        store(changes, first, where_equal(margin, never, zero, change))
    return total(summed_errors)
