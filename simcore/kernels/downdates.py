"""What leaving out one row does to a covariance, in closed form. Arrays are [fit, member].

Without a row of weight w from a class of N, the scatter loses κ u uᵀ, where u = x − M and κ = w N / (N − w).
With z the whitened u, ν the divisor and h = κ |z|² / ν, a squared distance |Δ|² becomes
(ν − w) / ν × (|Δ|² + κ / ν × (z · Δ)² / (1 − h)).
"""

from simcore.kernels.jit import Bool2, Int2, Real2, Real3, kernel
from simcore.kernels.whitening import SINGULAR

# With less of a variance left, the closed form has lost too many digits.
LEAST_RETAINED = 1e-4
SCALE, GROWTH, STRETCH, RETAINED = range(4)


@kernel
def downdate(
    labels: Int2,
    weights: Real2,
    counts: Real2,
    divisors: Real2,
    margins: Real2,
    lengths: Real3,
    unsound: Bool2,
    out: Real3,
) -> None:
    """out: (ν − w) / ν; N / (N − w), by which u grows; κ / ν / (1 − h); and 1 − h.

    lengths[class] are the |z|²; if there are none, h is 0. Members for which only a refit will do become unsound.
    """
    for fit in range(len(labels)):
        label = -1
        size = divisor = reciprocal = least = 0.0
        for i in range(labels.shape[1]):
            if labels[fit, i] != label:
                label = labels[fit, i]
                matrix = label if divisors.shape[1] > 1 else 0
                size, divisor = counts[fit, label], divisors[fit, matrix]
                # No correlation eigenvalue falls by more than the factor 1 − h.
                least = max(LEAST_RETAINED, 2 * SINGULAR / max(margins[fit, matrix], SINGULAR)) if lengths.size else 0.0
                reciprocal = 1 / max(divisor, 1.0)
            weight = weights[fit, i]
            if unsound[fit, i] or weight >= min(size, divisor):
                unsound[fit, i], weight = True, 0.0
            growth = size / max(size - weight, 1.0)
            pull = weight * growth * reciprocal
            retained = 1 - pull * lengths[label, fit, i] if lengths.size else 1.0
            unsound[fit, i] |= retained < least
            retained = max(retained, LEAST_RETAINED)
            out[SCALE, fit, i], out[GROWTH, fit, i] = 1 - weight * reciprocal, growth
            out[STRETCH, fit, i], out[RETAINED, fit, i] = pull / retained, retained


@kernel
def left_out_lengths(labels: Int2, factors: Real3, changes: Real2, lengths: Real3, between: Real3, out: Real3) -> None:
    """[class]: the squared distances to the class means without the member, plus the log determinants' changes.

    between[class, fit, class] are those between the means, under a shared matrix; under each class's own, none.
    """
    for fit in range(len(labels)):
        for i in range(labels.shape[1]):
            label, scale, stretch = labels[fit, i], factors[SCALE, fit, i], factors[STRETCH, fit, i]
            home = lengths[label, fit, i]
            for c in range(len(lengths)):
                length = lengths[c, fit, i]
                if between.size:
                    along = (home + length - between[c, fit, label]) / 2
                    length = scale * (length + stretch * along * along) + changes[fit, i]
                out[c, fit, i] = length
            out[label, fit, i] = (
                scale * factors[GROWTH, fit, i] ** 2 * home / factors[RETAINED, fit, i] + changes[fit, i]
            )
