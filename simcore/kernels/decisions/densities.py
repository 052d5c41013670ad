"""Densities from the volume out to each class's k-th neighbour, where no rows tie."""

import math
from typing import NamedTuple

import numpy as np

from simcore.kernels.jit import Array, Int2, Real2, Real3, Real4, inlined, kernel
from simcore.kernels.vectors import (
    LANES,
    Vector,
    aligned,
    fma,
    lanes_at_most,
    load,
    load_broadcast,
    load_first,
    log,
    maximum,
    minimum,
    splat,
    store,
    store_first,
    where_at_most,
    where_equal,
)


class Balls(NamedTuple):
    """What is known of the balls but their radii. Any axis of the last three arrays may have a length of 1."""

    ks: Real2  # [fit, rung], for a fit to each design or one for all
    dims: Int2  # [fit, 1]
    class_sizes: Real3  # [class, design, query]
    log_priors: Real3  # [class, design, query]
    log_unit_volumes: Real3  # [class, design, query]: of the metric's ellipsoid of radius 1


@inlined
def _broadcast(values: Array, label: int, design: int, first: int, count: int) -> Vector:
    """values[class or 1, design or 1, query or 1], at some queries."""
    n_classes, n_designs, _ = values.shape
    return load_broadcast(values, min(label, n_classes - 1) * n_designs + min(design, n_designs - 1), first, count)


@inlined
def _log_row_mass(balls: Balls, label: int, design: int, first: int, count: int) -> tuple[Vector, Vector]:
    """ln of P_c / N_c; and ln of N_c − 1, the most rows that can lie inside a ball."""
    one = splat(1.0)
    size = maximum(_broadcast(balls.class_sizes, label, design, first, count), one)
    return _broadcast(balls.log_priors, label, design, first, count) - log(size), log(size - one)


@kernel
def log_densities(balls: Balls, scores: Real4) -> None:
    """Turn squared radii [class, design, rung, query] into ln of P_c (k − 1) / (N_c × volume), in place.

    In a class of fewer rows, k is their number. Where a resample holds k copies of a row at the query, that row's
    class is certain. A NaN stays.
    """
    n_classes, n_designs, n_rungs, n_queries = scores.shape
    class_step = n_designs * n_rungs * n_queries
    infinite = splat(np.inf)
    impossible = splat(-np.inf)
    log_inside = np.empty(n_rungs)
    masses = aligned(2 * n_classes * LANES, np.float64)  # [class, lane] for each result of `_log_row_mass`
    sizes_vary = balls.class_sizes.shape[2] > 1 or balls.log_priors.shape[2] > 1
    for design in range(n_designs):
        fit = min(design, len(balls.ks) - 1)
        power = splat(balls.dims[fit, 0] / -2)  # of a squared radius
        for rung in range(n_rungs):
            if design == 0 or balls.ks[fit, rung] != balls.ks[max(fit - 1, 0), rung]:
                log_inside[rung] = math.log(balls.ks[fit, rung] - 1)
        for first in range(0, n_queries, LANES):
            count = n_queries - first
            start = design * n_rungs * n_queries + first
            highest = impossible
            for c in range(n_classes):
                if first == 0 or sizes_vary:
                    log_mass, log_most = _log_row_mass(balls, c, design, first, count)
                    store(masses, 2 * c * LANES, log_mass)
                    store(masses, (2 * c + 1) * LANES, log_most)
                log_mass = load(masses, 2 * c * LANES)
                log_most = load(masses, (2 * c + 1) * LANES)
                level = log_mass - _broadcast(balls.log_unit_volumes, c, design, first, count)
                for rung in range(n_rungs):
                    at = c * class_step + start + rung * n_queries
                    radius = load_first(scores, at, count)
                    height = level + minimum(splat(log_inside[rung]), log_most)
                    score = fma(where_equal(radius, radius, log(radius), radius), power, height)
                    score = where_equal(height, impossible, impossible, score)
                    highest = maximum(score, highest)
                    store_first(scores, at, score, count)
            if not lanes_at_most(infinite, highest) & ((1 << min(count, LANES)) - 1):
                continue

            for rung in range(n_rungs):
                highest = impossible  # or NaN, if any score is
                for c in range(n_classes):
                    score = load_first(scores, c * class_step + start + rung * n_queries, count)
                    highest = where_equal(highest, highest, maximum(highest, score), highest)
                if not lanes_at_most(infinite, highest) & ((1 << min(count, LANES)) - 1):
                    continue
                for c in range(n_classes):
                    at = c * class_step + start + rung * n_queries
                    score = load_first(scores, at, count)
                    log_mass, log_most = _log_row_mass(balls, c, design, first, count)
                    at_atom = where_equal(
                        score, infinite, log_mass + minimum(splat(log_inside[rung]), log_most), impossible
                    )
                    store_first(scores, at, where_at_most(infinite, highest, at_atom, score), count)
