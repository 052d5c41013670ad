"""From scores to decisions and posteriors. Scores are laid out [class, …]."""

import math

import numpy as np

from simcore.kernels.jit import Array, Int1, Real1, Real2, Real3, helper, inlined, kernel
from simcore.kernels.vector import LANES, aligned, exp2, get, load, put, splat, store, where_at_most

TIE = 1e-9
COLDEST, HOTTEST = 1e-3, 1e3  # the bounds on a temperature
CHUNK = 512


@inlined
def tie_floor(best: float) -> float:
    """The lowest score that ties with the best."""
    return best - TIE * max(1.0, abs(best))


@inlined
def best_score(scores: Array, at: int, step: int, n_classes: int) -> float:
    best = get(scores, at)
    for c in range(1, n_classes):
        best = max(best, get(scores, at + c * step))
    return best


@kernel
def decide(scores: Real2, out: Real2) -> None:
    """Each class's share of each decision: 1/j for the j classes that share the best score."""
    n_classes, n_points = scores.shape
    for i in range(n_points):
        floor, tied = tie_floor(best_score(scores, i, n_points, n_classes)), 0
        for c in range(n_classes):
            tied += get(scores, c * n_points + i) >= floor
        for c in range(n_classes):
            put(out, c * n_points + i, (get(scores, c * n_points + i) >= floor) / tied)


@kernel
def count_errors(scores: Real3, labels: Int1, rejecting: bool, errors: Real2, ties: Real2) -> None:
    """errors[fit, point]: (j − 1)/j if the label is among the j best, else 1. If `rejecting`, a tie is no error.

    The labels repeat over the fits, or are given for each in turn.
    """
    n_classes, n_fits, n_points = scores.shape
    step, fits_per_labels = n_fits * n_points, n_fits * n_points // max(len(labels), 1)
    for fit in range(n_fits):
        for i in range(n_points):
            at = fit * n_points + i
            floor, tied = tie_floor(best_score(scores, at, step, n_classes)), 0
            for c in range(n_classes):
                tied += get(scores, at + c * step) >= floor
            label = get(labels, fit // fits_per_labels * n_points + i)
            error = 1 - (get(scores, at + label * step) >= floor) / tied
            put(errors, at, 0.0 if rejecting and tied > 1 else error)
            put(ties, at, tied > 1)


@kernel
def softmax(scores: Real2, temperature: float, out: Real2) -> None:
    """Posteriors. Classes that share the best score get exactly equal ones."""
    n_classes, n_points = scores.shape
    gaps, best, sums = aligned(CHUNK, np.float64), aligned(CHUNK, np.float64), aligned(CHUNK, np.float64)
    rate = 1 / (temperature * math.log(2.0))
    for first in range(0, n_points, CHUNK):
        count = min(CHUNK, n_points - first)
        for i in range(count):
            put(best, i, best_score(scores, first + i, n_points, n_classes))
            put(sums, i, 0.0)
        for c in range(n_classes):
            at = c * n_points + first
            for i in range(count):
                score = get(scores, at + i)
                put(gaps, i, 0.0 if score >= tie_floor(get(best, i)) else (score - get(best, i)) * rate)
            for i in range(0, count, LANES):
                gap = load(gaps, i)
                store(gaps, i, where_at_most(gap, splat(-500.0), splat(0.0), exp2(gap)))
            for i in range(count):
                put(out, at + i, get(gaps, i))
                put(sums, i, get(sums, i) + get(gaps, i))
        for c in range(n_classes):
            for i in range(count):
                put(out, c * n_points + first + i, get(out, c * n_points + first + i) / get(sums, i))


@helper
def _log_loss_slopes(scores: Array, labels: Array, weights: Array, sharpness: float) -> tuple[float, float]:
    """The first two derivatives of the log loss in 1 / temperature."""
    n_classes, n_points = scores.shape
    slope = curvature = 0.0
    for i in range(n_points):
        if weights[i] == 0 or scores[labels[i], i] == -np.inf:  # no temperature changes that loss
            continue
        best = best_score(scores, i, n_points, n_classes)
        mass = mean = square = own = 0.0
        for c in range(n_classes):
            gap = scores[c, i] - best if scores[c, i] < tie_floor(best) else 0.0
            if c == labels[i]:
                own = gap
            if gap * sharpness > -700:
                share = math.exp(gap * sharpness) if gap < 0 else 1.0
                mass, mean, square = mass + share, mean + share * gap, square + share * gap * gap
        slope += weights[i] * (mean / mass - own)
        curvature += weights[i] * (square / mass - (mean / mass) * (mean / mass))
    return slope, curvature


@kernel
def best_temperature(scores: Real2, labels: Int1, weights: Real1) -> float:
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
