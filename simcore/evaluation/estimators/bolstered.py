"""Bolstered resubstitution (Braga-Neto and Dougherty 2004)."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import gammaincinv, ndtr

from simcore.data.designs import Designs
from simcore.data.resamples import Resamples
from simcore.data.sample import BATCH_NUMBERS, Sample, Shape
from simcore.errors import NotApplicableError
from simcore.evaluation.case import Case
from simcore.evaluation.costs import Pass
from simcore.evaluation.estimators.base import Estimate, OfErrorAlone
from simcore.evaluation.measures.base import Measure
from simcore.kernels.distances import DesignRows, Queries
from simcore.kernels.distances.inputs import GROUP
from simcore.kernels.draws import standard_normal
from simcore.kernels.jit import Array
from simcore.rules import nanoseconds as ns
from simcore.rules import searching
from simcore.rules.geometry import Geometry
from simcore.rules.interface import Hyperplane, Rule, count_errors
from simcore.rules.metric_costs import MetricCost
from simcore.rules.whitened import LocalMetric, Whitened
from simcore.rules.wide import WideGeometry, is_wide


class Spread(NamedTuple):
    """A class's rows become x + z @ axes + z′ @ further_axes, for standard normal z and z′."""

    rows: slice
    axes: Array  # [axis, feature]; or [feature], for a diagonal
    further_axes: Array | None = None  # [axis, feature]: the low-rank part of a wide covariance

    def across(self, normal: Array) -> float:
        """The standard deviation of normal · x."""
        along_axes = self.axes * normal if self.axes.ndim == 1 else self.axes @ normal
        further = 0.0 if self.further_axes is None else np.linalg.norm(self.further_axes @ normal)
        return float(np.hypot(np.linalg.norm(along_axes), further))


def _mean_nearest_distance(points: Array, groups: Array) -> float:
    """From each of points[1, row, axis] to the nearest in another group, or 0 if there is only one."""
    if groups.min() == groups.max():
        return 0.0
    rows = DesignRows(points, np.ones((1, *groups.shape)), groups, np.zeros(groups.shape, np.int64))
    left_out = np.ones((*groups.shape, 2))
    left_out[:, :, GROUP] = groups
    metric = LocalMetric(Queries(points, left_out=left_out), np.zeros((1, 1)), 0.0, None)
    return float(np.sqrt(searching.radii(Whitened(rows, metric, None), np.ones((1, 1)))).mean())


def _inverse(whitener: Array, varies: Array) -> Array:
    """[axis, feature]; or [feature], for a diagonal. Constant features get zeros."""
    if whitener.shape[0] == 1:
        return varies / np.where(varies, whitener[0], 1.0)
    if varies.all():
        return np.linalg.inv(whitener)
    used = whitener.any(axis=0)
    inverse = np.zeros(whitener.shape)
    inverse[np.ix_(used, varies)] = np.linalg.inv(whitener[np.ix_(varies, used)])
    return inverse


def _spread(geometry: Geometry, label: int, varies: Array, size: float) -> Spread:
    """With size² times the class's matrix as its covariance."""
    rows = geometry.sample.rows_of(label)
    if not isinstance(geometry, WideGeometry):
        return Spread(rows, size * _inverse(geometry.whiteners[0, geometry.matrix_of(label)], varies))
    factored = geometry.factored[0][geometry.matrix_of(label)]
    residuals = np.empty((len(factored.row_factors), len(varies)))
    factored.scatter.write_residuals(residuals)
    residuals *= size * np.sqrt(factored.row_factors)[:, None]
    return Spread(rows, size * np.sqrt(factored.diagonal) * varies, residuals)


def _spreads(whole: Designs, metric: str) -> list[Spread]:
    if not whole.sample.has_every_class:
        whole = Designs(whole.sample.of_present_classes)
    sample = whole.sample
    geometry = (WideGeometry if is_wide(sample.shape, metric) else Geometry).of(whole, metric)
    varies = whole.varies[0]
    median_of_chi = np.sqrt(2 * gammaincinv(max(varies.sum(), 1) / 2, 0.5))
    found = []
    for label in range(sample.n_classes):
        white, groups, _ = geometry.rows_of(label)
        size = _mean_nearest_distance(white, groups) / median_of_chi
        found.append(_spread(geometry, label, varies, size))
    return found


def _clouds(resamples: Resamples, spreads: list[Spread], draws: int) -> Iterator[Array]:
    """Batches of [1, draw × row, feature]."""
    features = resamples.sample.features
    rng = resamples.streams.generator("bolstered")
    step = max(1, BATCH_NUMBERS // features.size)
    for first in range(0, draws, step):
        cloud = standard_normal(rng, (min(step, draws - first), *features.shape))
        for rows, axes, further_axes in spreads:
            cloud[:, rows] = cloud[:, rows] * axes if axes.ndim == 1 else cloud[:, rows] @ axes
            if further_axes is not None:
                cloud[:, rows] += standard_normal(rng, (*cloud[:, rows].shape[:2], len(further_axes))) @ further_axes
        cloud += features
        yield cloud.reshape(1, -1, features.shape[1])


def _exact_errors(sample: Sample, plane: Hyperplane, spreads: list[Spread]) -> Array | None:
    """[row]; None where some class has no spread across the plane."""
    heights = plane.heights(sample.features)
    for spread in spreads:
        deviation = spread.across(plane.normal)
        if not deviation:
            return None
        heights[spread.rows] /= deviation
    return ndtr(np.where(sample.counted == 0, -heights, heights))


class Bolstered(OfErrorAlone):
    """Resubstitution with each row spread into a normal cloud. Exact for a two-class linear rule."""

    points: int = Field(2000, ge=1, le=10**9, description="a whole number from 1")
    metric: Literal["class", "pooled", "standardized", "euclidean"] = Field(
        "class", description='"class", "pooled", "standardized" or "euclidean"'
    )

    def check(self, rule: Rule, n_classes: int, measure: Measure) -> None:
        if not rule.has_coordinates:
            raise NotApplicableError("it needs features that are all finite numbers")
        super().check(rule, n_classes, measure)

    def _draws(self, rows: int) -> int:
        return max(10, -(-self.points // rows))

    def _sampled_errors(self, case: Case, spreads: list[Spread]) -> Array:
        sample = case.sample
        draws = self._draws(sample.size)
        clouds: Iterable[Array] = _clouds(case.resamples, spreads, draws)
        if draws * sample.features.size <= BATCH_NUMBERS:
            clouds = case.resamples.remember(("clouds", self.metric, draws), lambda: list(clouds))
        errors = np.zeros(sample.size)
        for cloud in clouds:
            outputs = case.full.predict(cloud)
            by_draw = outputs.decisions.reshape(sample.n_classes, -1, sample.size)
            errors += count_errors(by_draw, sample.counted, outputs.rejects_ties)[0].sum(axis=0)
        return errors / draws

    def estimate(self, case: Case, measure: Measure) -> Estimate:
        sample, resamples = case.sample, case.resamples
        spreads = resamples.remember(("spreads", self.metric), lambda: _spreads(resamples.whole, self.metric))
        plane = case.full.hyperplane()
        errors = None if plane is None else _exact_errors(sample, plane, spreads)
        if errors is None:
            errors = self._sampled_errors(case, spreads)
        return Estimate(float(errors @ sample.row_shares), 1, case.regularised)

    def passes(self, rule: Rule, shape: Shape, measure: Measure) -> set[Pass]:
        cost = MetricCost(shape, self.metric, is_wide(shape, self.metric))
        pairs = shape.rows**2 / shape.n_classes
        nearest = shape.n_classes * (ns.BATCH + ns.SEARCH) + pairs * (ns.FILTERED + ns.FILTERED_AXIS * cost.n_axes)
        is_exact = rule.has_hyperplane and shape.n_classes == 2
        points = 0 if is_exact else shape.rows * self._draws(max(round(shape.rows), 1))
        clouds = ns.DRAWN * points * shape.dim + cost.whitening(points)
        return {Pass.on_whole_sample("bolstered", points, 1e-9 * (2 * cost.estimating + nearest + clouds))}
