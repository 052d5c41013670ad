"""Posteriors from scores or votes, and the temperature that calibrates them."""

import math

import numpy as np

from simcore.kernels.decisions.choices import Best, best_of
from simcore.kernels.jit import Array, Real1, Real2, helper, inlined, kernel
from simcore.kernels.vectors import (
    LANES,
    LOWEST_EXPONENT,
    Vector,
    aligned,
    exp2,
    fma,
    load,
    load_first,
    log,
    maximum,
    splat,
    store,
    store_first,
    total,
    where_at_most,
    where_equal,
)

# The bounds on a temperature.
COLDEST = 1e-3
HOTTEST = 1e3


@inlined
def _gap(score: Vector, best: Best) -> Vector:
    """The score less the best one; zero if they tie."""
    return where_at_most(best.floor, score, splat(0.0), score - best.score)


@inlined
def _odds(gap: Vector, sharpness: float) -> Vector:
    """exp(gap × sharpness), where the sharpness is 1 / temperature."""
    rate = sharpness / math.log(2.0)
    return where_at_most(gap, splat(LOWEST_EXPONENT / rate), splat(0.0), exp2(gap, rate))


@kernel
def softmax(scores: Real2, temperature: float, out: Real2) -> None:
    """out[class, point]: the posteriors of scores[class, point]. Classes tied for the best get equal ones."""
    n_classes, n_points = scores.shape
    class_odds = aligned(n_classes * LANES, np.float64)
    for first in range(0, n_points, LANES):
        count = n_points - first
        best = best_of(scores, first, count)
        summed = splat(0.0)
        for c in range(n_classes):
            odds = _odds(_gap(load_first(scores, c * n_points + first, count), best), 1 / temperature)
            store(class_odds, c * LANES, odds)
            summed = summed + odds
        for c in range(n_classes):
            store_first(out, c * n_points + first, load(class_odds, c * LANES) / summed, count)


@kernel
def log_vote_fractions(votes: Real2, class_weights: Real1) -> None:
    """Replace votes[class, point] by ln of their weighted fractions of the total. A NaN spreads to all classes."""
    n_classes, n_points = votes.shape
    for first in range(0, n_points, LANES):
        count = n_points - first
        summed = splat(0.0)
        for c in range(n_classes):
            summed = fma(load_first(votes, c * n_points + first, count), splat(class_weights[c]), summed)
        reciprocal = splat(1.0) / maximum(summed, splat(1e-300))
        for c in range(n_classes):
            fraction = load_first(votes, c * n_points + first, count) * splat(class_weights[c]) * reciprocal
            # Only NaN differs from itself.
            store_first(votes, c * n_points + first, where_equal(summed, summed, log(fraction), summed), count)


@helper
def _log_loss_slopes(scores: Array, labels: Array, weights: Array, sharpness: float) -> tuple[float, float]:
    """The first two derivatives of the log loss in the sharpness: from the gaps' posterior mean and variance."""
    n_classes, n_points = scores.shape
    slope = curvature = zero = splat(0.0)
    for first in range(0, n_points, LANES):
        count = n_points - first
        best = best_of(scores, first, count)
        label = load_first(labels, first, count)
        label_gap = summed_odds = summed_gaps = summed_squares = zero
        for c in range(n_classes):
            gap = _gap(load_first(scores, c * n_points + first, count), best)
            label_gap = where_equal(label, splat(float(c)), gap, label_gap)
            odds = _odds(gap, sharpness)
            gap = where_equal(odds, zero, zero, gap)  # so that 0 × ∞ gives no NaN
            summed_odds = summed_odds + odds
            summed_gaps = fma(odds, gap, summed_gaps)
            summed_squares = fma(odds * gap, gap, summed_squares)
        mean = summed_gaps / summed_odds
        variance = summed_squares / summed_odds - mean * mean
        # No temperature changes the loss of a row whose class is impossible.
        weight = where_equal(label_gap, splat(-np.inf), zero, load_first(weights, first, count))
        slope = where_equal(weight, zero, slope, fma(weight, mean - label_gap, slope))
        curvature = where_equal(weight, zero, curvature, fma(weight, variance, curvature))
    return total(slope), total(curvature)


@kernel
def best_temperature(scores: Real2, labels: Real1, weights: Real1) -> float:
    """The bounded temperature with the least log loss of scores[class, point], for labels and weights [point].

    The loss is convex in the sharpness, 1 / temperature. So this is Newton's method, kept within a bracket.
    """
    low = 1 / HOTTEST
    high = 1 / COLDEST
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
