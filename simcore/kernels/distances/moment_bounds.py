"""Bounds on Parzen's Gaussian sums from a query's distance to the class mean alone. They are tight for wide kernels.

About the mean, a row x adds w exp(−a |q − x|²) = exp(−a |q|²) × v × exp(2a q·x), where v = w exp(−a |x|²) is its tilted
weight. The tilted mean of the last factor is at least Jensen's bound, and at most Bennett's.
"""

import math
from typing import NamedTuple

import numpy as np

from simcore.kernels.jit import Real1, Real2, Real3, kernel
from simcore.kernels.vectors import LANES, exp2, fma, load_first, log, splat, square_root, store_first, where_at_most

LARGEST_EXPONENT = 500.0  # beyond it, the exponent itself bounds the gap
LARGEST_ERROR = 1e100
ROUNDING = 1e-6  # relative: far more than whitening and these formulas can lose


class TiltedClasses(NamedTuple):
    """Each is [fit, class], in the class's whitened coordinates and under the tilted weights."""

    log_totals: Real2  # of the weights
    drifts: Real2  # how far their mean lies from the class's
    variances: Real2  # none is greater, in any direction
    reaches: Real2  # no row lies further from their mean


@kernel
def bound_log_sums(classes: TiltedClasses, rates: Real1, lengths: Real3, errors: Real3) -> None:
    """Replace lengths[class, fit, query], each |q|², by ln of the sum to within errors[class, fit, query].

    rates[fit] are a, or 1 / 2 size².
    """
    n_classes, n_fits, n_queries = lengths.shape
    one = splat(1.0)
    half = splat(0.5)
    for c in range(n_classes):
        for fit in range(n_fits):
            reach = classes.reaches[fit, c]
            excess_factor = splat(classes.variances[fit, c] / reach**2 + ROUNDING)  # also for underflow
            for first in range(0, n_queries, LANES):
                at = (c * n_fits + fit) * n_queries + first
                count = n_queries - first
                length = load_first(lengths, at, count)
                decay = length * splat(rates[fit])
                slope = square_root(length) * splat(2 * rates[fit])
                exponent = slope * splat(reach)  # the largest of any row
                excess = exp2(exponent, 1 / math.log(2.0)) - one - exponent
                gap = where_at_most(exponent, splat(LARGEST_EXPONENT), log(fma(excess, excess_factor, one)), exponent)
                error = fma(slope, splat(classes.drifts[fit, c]), half * gap)
                error = fma(one + decay + error, splat(ROUNDING), error)
                log_sum = fma(half, gap, splat(classes.log_totals[fit, c]) - decay)
                store_first(lengths, at, where_at_most(error, splat(LARGEST_ERROR), log_sum, splat(0.0)), count)
                store_first(errors, at, where_at_most(error, splat(LARGEST_ERROR), error, splat(np.inf)), count)
