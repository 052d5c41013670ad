"""A metric as the distance kernels take it: whitened rows and queries, and each query's changes to the metric."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simcore.data.designs import Designs
from simcore.kernels import adapting
from simcore.kernels.distances import ClassTerms, DesignRows, Queries
from simcore.kernels.jit import ABSENT, Array
from simcore.memo import Memo
from simcore.rules.downdate import Downdate, MetricChange
from simcore.rules.geometry import Geometry

NO_ADAPTATION = np.zeros((1, 1))


class LocalMetric(NamedTuple):
    """The whitened queries, and the covariance by which each measures."""

    queries: Queries
    log_dets: Array  # [fit, query or 1]
    adaptation: Array | float  # [fit, query]: what the adaptive metric adds to those
    scales: Array | None  # [fit, query]: the factors on squared distances, where leaving out changes them


class Whitened(NamedTuple):
    """The rows of one class, or of all, with the queries."""

    rows: DesignRows
    metric: LocalMetric
    memo: Memo | None  # where a single design keeps what is made from these rows


@dataclass
class QueriedDesigns:
    """Design sets under one metric, and the queries to score.

    The geometry has a fit for each design, or one fit whose distances serve them all as its weightings. With a
    downdate, the queries are the members, each without its group.
    """

    metric: str
    geometry: Geometry
    designs: Designs
    points: Array  # [fit or 1, query, feature]
    downdate: Downdate | None = None

    @cached_property
    def class_sizes(self) -> Array:
        """[class, design, query or 1]"""
        return self.designs.counts.T[:, :, None] if self.downdate is None else self.designs.remaining

    @cached_property
    def log_priors(self) -> Array:
        """[class, design or 1, query or 1]"""
        return self.geometry.sample.log_priors_under(self.class_sizes)

    def empty_scores(self, n_rungs: int) -> Array:
        """[class, design, rung, query]"""
        return np.empty((*self.class_sizes.shape[:2], n_rungs, self.points.shape[1]))

    def class_terms(self, label: int, log_dets: Array, adaptation: Array | float) -> ClassTerms:
        """What turns a class's kernel sums into densities."""
        adaptation = adaptation if self.metric == "adaptive" else NO_ADAPTATION
        terms = (self.log_priors[label], log_dets, adaptation, self.class_sizes[label])
        return ClassTerms(*map(np.ascontiguousarray, terms))

    def _shared[T](self, what: Hashable, compute: Callable[[], T]) -> T:
        """Every rule leaves out the same members, so they share what is made of those."""
        if self.downdate is None or not self.designs.is_small:
            return compute()
        return self.designs.remember((what, self.metric, self.geometry), compute)

    def whitened(self, label: int | None) -> Whitened:
        return self._shared(("whitened", label), lambda: self._whitened(label))

    def _whitened(self, label: int | None) -> Whitened:
        geometry = self.geometry
        metric = self._metric_of(label) if geometry.per_class else self._common_metric
        if self.downdate is not None and len(geometry.counts) > 1:  # the queries are the members, whitened already
            members = self.designs.members
            weights = members.weights if label is None else self.designs.member_weights[label]
            rows = DesignRows(metric.queries.points, weights[:, None], self.downdate.groups, members.labels)
            return Whitened(rows, metric, None)
        memo = geometry.remember(("memo", label), Memo) if len(self.designs) == 1 else None
        return Whitened(self.white_rows(label), metric, memo)

    def white_rows(self, label: int | None) -> DesignRows:
        geometry = self.geometry
        weights = self.designs.weights[:, geometry.sample.rows_of(label)]
        by_weighting = np.ascontiguousarray(weights).reshape(len(geometry.counts), -1, weights.shape[1])
        points, groups, labels = geometry.rows_of(label)
        return DesignRows(points, by_weighting, groups, labels)

    @cached_property
    def _common_metric(self) -> LocalMetric:
        return self._shared("common metric", lambda: self._metric_of(None))

    def whitened_by_class(self) -> Whitened:
        """Under a metric for each class: every row in its own class's coordinates, and queries for [class × fit]."""
        geometry = self.geometry
        sample = geometry.sample
        points = np.hstack([geometry.rows_of(label)[0] for label in range(sample.n_classes)])
        rows = DesignRows(
            points, self.designs.weights[:, None], sample.groups[None].astype(np.float64), sample.labels[None]
        )
        metric = self._local_metric(
            geometry.whiten_by_class(self.points), MetricChange(geometry.log_dets.T.reshape(-1, 1))
        )
        return Whitened(rows, metric, None)

    def _metric_of(self, label: int | None) -> LocalMetric:
        geometry = self.geometry
        if self.downdate is not None:
            return self._local_metric(self.downdate.white_points(label), self.downdate.change(label))
        log_dets = geometry.log_dets[:, geometry.matrix_of(label), None]
        return self._local_metric(geometry.whiten(self.points, label), MetricChange(log_dets))

    def _local_metric(self, points: Array, change: MetricChange) -> LocalMetric:
        gains = ABSENT
        adaptation: Array | float = 0.0
        if self.metric == "adaptive":
            gains = np.empty((*points.shape[:2], 1))
            adaptation = np.empty(points.shape[:2])
            adapting.adapt(points, change.stretches, gains, adaptation)
        elif change.stretches.size:
            gains = np.sqrt(change.stretches)[:, :, None]
        queries = Queries(points, change.axes, change.feature_scales, change.left_out, gains)
        return LocalMetric(queries, change.log_dets, adaptation, change.scales)
