"""From scores to decisions and posteriors. Scores are laid out [class, …]."""

import math
from typing import Any

import numpy as np

from simcore.kernels.exponentials import LOWEST_EXPONENT, exp2, log
from simcore.kernels.jit import Array, Real1, Real2, Real3, helper, inlined, kernel
from simcore.kernels.vector import (
    LANES,
    Vector,
    aligned,
    fma,
    load,
    load_first,
    maximum,
    splat,
    store,
    store_first,
    total,
    where_at_most,
    where_equal,
)

TIE = 1e-9
COLDEST, HOTTEST = 1e-3, 1e3  # the bounds on a temperature


@inlined
def tie_floor(best: Vector) -> Vector:
    """The lowest score that ties with the best."""
    return fma(maximum(maximum(best, splat(0.0) - best), splat(1.0)), splat(-TIE), best)


@inlined
def reaches(score: Vector, floor: Vector) -> Vector:
    return where_at_most(floor, score, splat(1.0), splat(0.0))


@inlined
def _best(scores: Array, at: int, count: int) -> Any:
    """For the points from `at`: the best score, the floor of its ties, and the number of classes that reach that."""
    step, tied = scores.size // len(scores), splat(0.0)
    best = load_first(scores, at, count)
    for c in range(1, len(scores)):
        best = maximum(best, load_first(scores, at + c * step, count))
    floor = tie_floor(best)
    for c in range(len(scores)):
        tied = tied + reaches(load_first(scores, at + c * step, count), floor)
    return best, floor, tied


@kernel
def decide(scores: Real2, out: Real2) -> None:
    """Each class's share of each decision: 1/j for the j classes that share the best score."""
    n_classes, n_points = scores.shape
    for i in range(0, n_points, LANES):
        _, floor, tied = _best(scores, i, n_points - i)
        for at in range(i, n_classes * n_points, n_points):
            store_first(out, at, reaches(load_first(scores, at, n_points - i), floor) / tied, n_points - i)


@kernel
def count_errors(scores: Real3, labels: Real1, rejecting: bool, errors: Real2, ties: Real2) -> None:
    """errors[fit, point]: (j − 1)/j if the label is among the j best, else 1. If `rejecting`, a tie is no error.

    The labels repeat over the fits, or are given for each in turn.
    """
    n_classes, n_fits, n_points = scores.shape
    step, fits_per_labels = n_fits * n_points, n_fits * n_points // max(len(labels), 1)
    for fit in range(n_fits):
        for i in range(0, n_points, LANES):
            at, count, right = fit * n_points + i, n_points - i, splat(0.0)
            _, floor, tied = _best(scores, at, count)
            label = load_first(labels, fit // fits_per_labels * n_points + i, count)
            for c in range(n_classes):
                right = where_equal(
                    label, splat(float(c)), reaches(load_first(scores, at + c * step, count), floor), right
                )
            error, tie = splat(1.0) - right / tied, reaches(tied, splat(2.0))
            store_first(errors, at, error - error * tie if rejecting else error, count)
            store_first(ties, at, tie, count)


@inlined
def _gap(scores: Array, at: int, count: int, best: Vector, floor: Vector) -> Vector:
    """Below the best score. Classes that share that have none."""
    score = load_first(scores, at, count)
    return where_at_most(floor, score, splat(0.0), score - best)


@inlined
def _odds(gap: Vector, sharpness: float) -> Vector:
    exponent = gap * splat(sharpness / math.log(2.0))
    return where_at_most(exponent, splat(LOWEST_EXPONENT), splat(0.0), exp2(exponent))


@kernel
def softmax(scores: Real2, temperature: float, out: Real2) -> None:
    """Posteriors. Classes that share the best score get exactly equal ones."""
    n_classes, n_points = scores.shape
    odds = aligned(n_classes * LANES, np.float64)
    for i in range(0, n_points, LANES):
        (best, floor, _), mass = _best(scores, i, n_points - i), splat(0.0)
        for c in range(n_classes):
            own = _odds(_gap(scores, c * n_points + i, n_points - i, best, floor), 1 / temperature)
            store(odds, c * LANES, own)
            mass = mass + own
        for c in range(n_classes):
            store_first(out, c * n_points + i, load(odds, c * LANES) / mass, n_points - i)


@kernel
def log_shares(votes: Real2, factors: Real1) -> None:
    """Replace votes by the logarithms of their shares, with a factor for each class. NaN stays NaN."""
    n_classes, n_points = votes.shape
    for i in range(0, n_points, LANES):
        mass = splat(0.0)
        for c in range(n_classes):
            mass = fma(load_first(votes, c * n_points + i, n_points - i), splat(factors[c]), mass)
        scale = splat(1.0) / maximum(mass, splat(1e-300))
        for c in range(n_classes):
            share = load_first(votes, c * n_points + i, n_points - i) * splat(factors[c]) * scale
            store_first(votes, c * n_points + i, where_equal(mass, mass, log(share), mass), n_points - i)


@helper
def _log_loss_slopes(scores: Array, labels: Array, weights: Array, sharpness: float) -> tuple[float, float]:
    """The first two derivatives of the log loss in 1 / temperature."""
    n_classes, n_points = scores.shape
    slope = curvature = zero = splat(0.0)
    for i in range(0, n_points, LANES):
        count, mass, mean, square, own = n_points - i, zero, zero, zero, zero
        (best, floor, _), label = _best(scores, i, count), load_first(labels, i, count)
        for c in range(n_classes):
            gap = _gap(scores, c * n_points + i, count, best, floor)
            own, odds = where_equal(label, splat(float(c)), gap, own), _odds(gap, sharpness)
            gap = where_equal(odds, zero, zero, gap)
            mass, mean, square = mass + odds, fma(odds, gap, mean), fma(odds * gap, gap, square)
        weight, mean = load_first(weights, i, count), mean / mass
        # No temperature changes the loss of a row whose own class is impossible.
        weight = where_equal(own, splat(-np.inf), zero, weight)
        slope = where_equal(weight, zero, slope, fma(weight, mean - own, slope))
        curvature = where_equal(weight, zero, curvature, fma(weight, square / mass - mean * mean, curvature))
    return total(slope), total(curvature)


@kernel
def best_temperature(scores: Real2, labels: Real1, weights: Real1) -> float:
    """The bounded temperature with the least log loss. The loss is convex in its inverse: Newton, in a bracket."""
    low, high = 1 / HOTTEST, 1 / COLDEST
    if _log_loss_slopes(scores, labels, weights, high)[0] <= 0:
        return COLDEST
    if _log_loss_slopes(scores, labels, weights, low)[0] >= 0:
        return HOTTEST
    sharpness = 1.0
    for _ in range(100):
        slope, curvature = _log_loss_slopes(scores, labels, weights, sharpness)
        if slope > 0:
            high = sharpness
        else:
            low = sharpness
        step = slope / curvature
        if abs(step) < 1e-6 * sharpness:
            return 1 / (sharpness - step)
        sharpness = sharpness - step if low < sharpness - step < high else math.sqrt(low * high)
    return 1 / sharpness
