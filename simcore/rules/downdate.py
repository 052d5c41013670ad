"""A metric without each member in turn. `kernels.linear_algebra.downdates` has the algebra and the symbols."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from simcore.data.designs import Designs
from simcore.kernels import downdates
from simcore.kernels.distances import inputs
from simcore.kernels.jit import ABSENT, Array
from simcore.kernels.linear_algebra.downdates import RETAINED, SCALE, STRETCH
from simcore.memo import Memo
from simcore.rules.geometry import Geometry


class MetricChange(NamedTuple):
    """Each query's covariance, as it differs from its fit's. Without a downdate, it has only `log_dets`."""

    log_dets: Array  # [fit, query or 1]
    left_out: Array = ABSENT  # as in `Queries`
    feature_scales: Array = ABSENT  # likewise
    scales: Array | None = None  # [fit, query]: the factors on squared distances
    stretches: Array = np.empty((0, 0))  # [fit, query]: the factors on (axis · Δ)²
    axes: Array = ABSENT  # [fit, query, axis], unless they are the whitened queries


class Downdate(Memo):
    """Arrays are [fit, member]. Where `needs_refit` is set they mean nothing.

    The Euclidean metric does not change, and has no factors.
    """

    def __init__(self, designs: Designs, geometry: Geometry) -> None:
        sample = designs.sample
        members = designs.members
        self.geometry = geometry
        self.members = members
        self.points = designs.member_points
        self.groups = designs.member_groups.astype(np.float64)
        # Whether it can afford to keep the members in each class's coordinates, which two metrics share.
        self._keeps_classes = designs.is_small or not geometry.per_class or sample.n_classes == 2
        self.needs_refit = members.sole_source
        if geometry.kind == "euclidean":
            return

        # A covariance that was shrunk or regularised, or that loses a whole group, changes by more than rank one.
        altered = geometry.regularised[:, None] | (geometry.shrinkage > 0)
        self.needs_refit = members.sole_source | altered | designs.has_company
        if geometry.per_class:
            sizes_left = designs.counts.sum(axis=1, keepdims=True) - members.weights
            self.needs_refit |= geometry.is_too_small(sizes_left * sample.shares.min())
        diagonal = geometry.kind == "standardized"
        self._lengths = ABSENT if diagonal else geometry.to_means(self.points)
        self._factors = np.empty((4, *members.rows.shape))
        downdates.downdate(
            members.labels,
            members.weights,
            designs.counts,
            geometry.divisors,
            geometry.eigenvalue_bounds,
            self._lengths,
            self.needs_refit,
            self._factors,
        )
        self.scale = self._factors[SCALE]
        self.stretch = self._factors[STRETCH]
        if diagonal:
            self.feature_scales = np.empty(self.residuals.shape)  # [fit, member, feature]
            log_retained = np.empty(members.rows.shape)
            downdates.downdate_variances(
                self.residuals, self._factors, self.needs_refit, self.feature_scales, log_retained
            )
        else:
            log_retained = np.log(self._factors[RETAINED])
        self.log_det_change = log_retained - geometry.dims * np.log(self.scale)

    @classmethod
    def of(cls, designs: Designs, geometry: Geometry) -> Downdate:
        key = ("downdate", geometry.kind, geometry.shrinkage)
        return designs.remember(key, lambda: cls(designs, geometry))

    def white_points(self, label: int | None) -> Array:
        """[fit, member, axis], in the class's coordinates."""
        whiten = partial(self.geometry.whiten, self.points, label)
        return self.remember(("white", label), whiten) if self._keeps_classes else whiten()

    def change(self, label: int | None) -> MetricChange:
        """Of the class's metric, or with None of the one for all classes."""
        compute = partial(self._change, label)
        return self.remember(("change", label), compute) if self._keeps_classes else compute()

    def _change(self, label: int | None) -> MetricChange:
        geometry = self.geometry
        log_dets = geometry.log_dets[:, geometry.matrix_of(label), None]
        if geometry.kind == "euclidean":
            return MetricChange(log_dets, self._left_out(1.0))
        if geometry.per_class:  # only its own class loses a row
            changed = self.members.labels == label
            scales = np.where(changed, self.scale, 1.0)
            log_dets = log_dets + changed * self.log_det_change
            return MetricChange(log_dets, self._left_out(scales), scales=scales, stretches=changed * self.stretch)
        change = MetricChange(log_dets + self.log_det_change, self._left_out(self.scale), scales=self.scale)
        if geometry.kind == "standardized":
            return change._replace(feature_scales=self.feature_scales)
        return change._replace(stretches=self.stretch, axes=self.residuals)

    def _left_out(self, scales: Array | float) -> Array:
        left_out = np.empty((*self.groups.shape, 2))
        left_out[:, :, inputs.GROUP] = np.where(self.members.weights, self.groups, inputs.UNUSED)
        left_out[:, :, inputs.SCALE] = scales
        return left_out

    @cached_property
    def residuals(self) -> Array:
        """[fit, member, axis]: each member's z, under a metric that is the same for all classes."""
        n_fits, n_classes, dim = self.geometry.means.shape
        own_means = self.members.labels + np.arange(0, n_fits * n_classes, n_classes)[:, None]
        residuals = self.geometry.whiten(self.geometry.means, None).reshape(-1, dim).take(own_means, axis=0)
        return np.subtract(self.white_points(None), residuals, out=residuals)

    def to_means(self) -> Array:
        """[class, fit, member]: squared distances to the class means, plus the change in their log determinants."""
        geometry = self.geometry
        between_means = ABSENT if geometry.per_class else geometry.to_means(geometry.means)
        lengths = np.empty(self._lengths.shape)
        downdates.left_out_lengths(
            self.members.labels, self._factors, self.log_det_change, self._lengths, between_means, lengths
        )
        return lengths
