"""The adaptive metric, which shrinks a class's covariance along the line from its mean to each query."""

import math

from simcore.kernels.jit import Real2, Real3, kernel
from simcore.kernels.vectors import LANES, fma, get, load_first, put, splat, total

SHRINK = 0.9  # the fraction of the variance along x − M that it removes
AT_THE_MEAN = 1e-18  # a squared whitened distance that is only rounding


@kernel
def adapt(points: Real3, stretches: Real2, gains: Real3, log_det_changes: Real2) -> None:
    """Fill in the gains of `Queries` and the changes of the log determinant, for whitened points[fit, query, axis].

    The metric may have had stretches[fit, query] × (point · Δ)² added already. They may be empty.
    """
    dim = points.shape[2]
    for query in range(log_det_changes.size):
        end = (query + 1) * dim
        squares = splat(0.0)
        for at in range(query * dim, end, LANES):
            part = load_first(points, at, end - at)
            squares = fma(part, part, squares)
        length = total(squares)
        stretch = get(stretches, query) if stretches.size else 0.0
        if length > AT_THE_MEAN:
            stretch = (stretch + SHRINK / length) * (1 / (1 - SHRINK))
        put(log_det_changes, query, math.log1p(-SHRINK) if length > AT_THE_MEAN else 0.0)
        put(gains, query, math.sqrt(stretch))
