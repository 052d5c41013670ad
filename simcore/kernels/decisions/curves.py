"""Keeping the leave-one-out errors along a ladder, and choosing from them."""

from typing import NamedTuple

import numpy as np

from simcore.kernels.decisions.margins import EQUAL_ERRORS
from simcore.kernels.jit import Array, Int1, Real1, Real2, Real3, Real4, kernel
from simcore.kernels.vectors import LANES, load_first, store_first

NO_RUNG = -1


class Curve(NamedTuple):
    """The leave-one-out error along a ladder. It is infinite at rungs that were not tried."""

    values: Real2  # [fit, rung]
    errors: Real2  # [fit, rung]
    offsets: Real3  # [fit, rung, class]
    best_rungs: Int1  # [fit]: the highest among equals
    best_scores: Real3  # [class, fit, member]: at that rung, before its offsets
    regularised: Int1  # [fit]: how many of its fits without a group were

    @classmethod
    def untried(cls, values: Array, n_classes: int, n_members: int, regularised: Array) -> Curve:
        n_fits, n_rungs = values.shape
        return cls(
            values,
            np.full(values.shape, np.inf),
            np.zeros((n_fits, n_rungs, n_classes)),
            np.zeros(n_fits, np.int64),
            np.zeros((n_classes, n_fits, n_members)),
            regularised,
        )

    def placed_among(self, fits: Array, n_fits: int, n_members: int) -> Curve:
        """As those fits of a larger batch, whose other fits tried nothing."""
        values = np.zeros((n_fits, self.values.shape[1]))
        larger = Curve.untried(values, len(self.best_scores), n_members, np.zeros(n_fits, np.int64))
        larger.values[fits] = self.values
        larger.errors[fits] = self.errors
        larger.offsets[fits] = self.offsets
        larger.best_rungs[fits] = self.best_rungs
        larger.best_scores[:, fits, : self.best_scores.shape[2]] = self.best_scores
        larger.regularised[fits] = self.regularised
        return larger

    def of_fits(self, fits: slice) -> Curve:
        values, errors, offsets, best_rungs, best_scores, regularised = self
        return Curve(
            values[fits], errors[fits], offsets[fits], best_rungs[fits], best_scores[:, fits], regularised[fits]
        )


class TriedRungs(NamedTuple):
    """A run of consecutive rungs for each of some fits."""

    fits: Int1  # [listed]
    first_rungs: Int1  # [listed]
    errors: Real2  # [listed, rung]
    offsets: Real3  # [listed, rung, class]
    scores: Real4  # [class, listed, rung, member]


class Tuning(NamedTuple):
    metrics: Int1  # [fit]: positions among the rule's candidates
    values: Real1  # [fit]
    offsets: Real2  # [fit, class]


@kernel
def extend_curve(curve: Curve, tried: TriedRungs, widening: int, next_rungs: Int1) -> None:
    """Add the tried rungs to the curve.

    Where one of its ends is strictly best, next_rungs[listed] is the first of the `widening` rungs beyond that end.
    Elsewhere, and where the ladder has no more, it is NO_RUNG.
    """
    n_classes, n_listed, n_tried, n_members = tried.scores.shape
    _, n_fits, capacity = curve.best_scores.shape
    n_rungs = curve.errors.shape[1]
    for listed in range(n_listed):
        fit = tried.fits[listed]
        first = tried.first_rungs[listed]
        errors = curve.errors[fit]
        for i in range(n_tried):
            errors[first + i] = tried.errors[listed, i]
            for c in range(n_classes):
                curve.offsets[fit, first + i, c] = tried.offsets[listed, i, c]

        least = np.inf
        for rung in range(n_rungs):
            least = min(least, errors[rung])
        best = n_best = 0
        for rung in range(n_rungs):
            if errors[rung] < least + EQUAL_ERRORS:
                best = rung
                n_best += 1
        curve.best_rungs[fit] = best
        if first <= best < first + n_tried:
            for c in range(n_classes):
                source = ((c * n_listed + listed) * n_tried + best - first) * n_members
                for i in range(0, n_members, LANES):
                    scores = load_first(tried.scores, source + i, n_members - i)
                    store_first(curve.best_scores, (c * n_fits + fit) * capacity + i, scores, n_members - i)

        next_rungs[listed] = NO_RUNG
        if n_best == 1 and best >= widening and errors[best - 1] == np.inf:
            next_rungs[listed] = best - widening
        elif n_best == 1 and best + widening < n_rungs and errors[best + 1] == np.inf:
            next_rungs[listed] = best + 1


@kernel
def choose_if_better(curve: Curve, metric: int, least_errors: Real1, tuning: Tuning) -> None:
    """Take the best of a metric's curve for the fits where it beats least_errors[fit], and lower those."""
    for fit in range(len(least_errors)):
        rung = curve.best_rungs[fit]
        if curve.errors[fit, rung] < least_errors[fit] - EQUAL_ERRORS:
            least_errors[fit] = curve.errors[fit, rung]
            tuning.metrics[fit] = metric
            tuning.values[fit] = curve.values[fit, rung]
            for c in range(tuning.offsets.shape[1]):
                tuning.offsets[fit, c] = curve.offsets[fit, rung, c]
