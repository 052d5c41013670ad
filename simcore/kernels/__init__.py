"""Numba only: arrays and scalars in, arrays out. The first call loads or compiles every kernel.

    vectors/         explicit SIMD vectors, which everything else is written in
    networks         sorting in every lane at once
    draws            normal random numbers
    rows             the rows that each design set holds, and what they count for
    distances/       squared distances between design rows and queries, and Parzen's sums over them
    neighbours/      the nearest-neighbour search
    linear_algebra/  class moments, ranking features, whitening, and leaving one row out of a covariance
    logistic/        fitting logistic regressions
    decisions/       from scores to decisions, posteriors and thresholds

Kernels fill the arrays that their callers give them, and check no shapes. In a shape such as [fit, query]:

    fit        one design set of a batch
    weighting  one of several resamples that share a fit's distances
    member     a row that the fit holds
    query      a point to score
    rung       one kernel size or k of a ladder
    lane       one element of a vector

A span is [first fit, end fit, first query, end query]: the part of the work that one call does.
"""

from simcore.kernels import decisions, distances, draws, logistic, neighbours, rows
from simcore.kernels.linear_algebra import adapting, downdates, factoring, feature_ranking, moments, passes, whitening

__all__ = [
    "adapting",
    "decisions",
    "distances",
    "downdates",
    "draws",
    "factoring",
    "feature_ranking",
    "logistic",
    "moments",
    "neighbours",
    "passes",
    "rows",
    "whitening",
]
