"""What leaving out one row does to a covariance, in closed form.

Without a row of weight w from a class of N, the scatter loses κ u uᵀ, where u = x − M and κ = w N / (N − w).
With z the whitened u, ν the divisor and h = κ |z|² / ν, a squared distance |Δ|² becomes
(ν − w) / ν × (|Δ|² + κ / ν × (z · Δ)² / (1 − h)).
"""

import numpy as np

from simcore.kernels.jit import Array
from simcore.kernels.whitening import SINGULAR
from simcore.memo import cached
from simcore.rules.geometry import Geometry
from simcore.rules.sample import Designs

# With less of a variance left, the closed form has lost too many digits.
LEAST_RETAINED = 1e-4


class Downdate:
    """Arrays are [fit, member]. Where `unsound` is set they mean nothing, and only a refit will do."""

    def __init__(self, designs: Designs, geometry: Geometry) -> None:
        self.geometry, self.members = geometry, designs.members
        members = self.members
        self.points = designs.sample.points[members.rows]
        self.unsound = members.decisive
        if geometry.kind == "euclidean":
            return
        self.fits = np.arange(len(designs))[:, None]
        matrices = members.labels if geometry.per_class else 0
        size, divisor = designs.counts[self.fits, members.labels], geometry.divisors[self.fits, matrices]
        rest = size - members.weights
        self.unsound = members.decisive | ~members.alone | (rest == 0) | (divisor <= members.weights)
        self.unsound |= geometry.regularised[:, None] | (geometry.shrinkage > 0)
        weights, divisor = members.weights * ~self.unsound, np.maximum(divisor, 1)
        self.growth = size / np.maximum(rest, 1)  # of the row's distance from its own class mean
        self.scale = 1 - weights / divisor
        pull = weights * self.growth / divisor
        if geometry.kind == "standardized":
            retained = 1 - pull[:, :, None] * self.residuals**2
            self.unsound |= retained.min(axis=2) < LEAST_RETAINED
            self.feature_scales = 1 / np.maximum(retained, LEAST_RETAINED)
            shrunk = -np.log(self.feature_scales).sum(axis=2)
        else:
            self.lengths = geometry.to_means(self.points)
            self.own_lengths = np.take_along_axis(self.lengths, members.labels[None], axis=0)[0]
            retained = 1 - pull * self.own_lengths
            # No correlation eigenvalue falls by more than that factor.
            self.unsound |= retained < np.maximum(
                LEAST_RETAINED, 2 * SINGULAR / np.maximum(geometry.margins[self.fits, matrices], SINGULAR)
            )
            self.retained = np.maximum(retained, LEAST_RETAINED)
            self.stretch = pull / self.retained
            shrunk = np.log(self.retained)
        self.log_det_change = shrunk - geometry.dims * np.log(self.scale)

    @classmethod
    def of(cls, designs: Designs, geometry: Geometry) -> "Downdate":
        key = ("downdate", geometry.kind, geometry.shrinkage)
        return designs.remember(key, lambda: cls(designs, geometry))

    @cached
    def residuals(self) -> Array:
        """Each member's z, under a metric that all classes share."""
        return self.geometry.whiten(self.points - self.geometry.means[self.fits, self.members.labels], None)

    def changes(self, label: int | None) -> Array | bool:
        """Whether leaving the member out changes this class's matrix."""
        return self.members.labels == label if self.geometry.per_class else True

    def to_means(self) -> tuple[Array, Array]:
        """[class, fit, member]: squared distances to the class means, and log determinants, without the member."""
        geometry, labels = self.geometry, self.members.labels
        own = labels == np.arange(geometry.sample.n_classes)[:, None, None]
        log_dets = geometry.log_dets.T[:, :, None]
        to_own = self.scale * self.growth**2 * self.own_lengths / self.retained
        if geometry.per_class:
            return np.where(own, to_own, self.lengths), log_dets + own * self.log_det_change
        along = (self.own_lengths + self.lengths - geometry.between_means[:, self.fits, labels]) / 2
        to_others = self.scale * (self.lengths + self.stretch * along**2)
        return np.where(own, to_own, to_others), log_dets + self.log_det_change
