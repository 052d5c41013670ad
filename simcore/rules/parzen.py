"""The Parzen classifier: each class's density is the mean of a kernel over its rows."""

import math
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Annotated, ClassVar, Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator
from scipy.special import gammaln

from simcore.data.designs import Designs
from simcore.data.sample import Shape
from simcore.errors import InputError
from simcore.kernels import distances
from simcore.kernels.distances import DesignRows, KernelLadder, KernelSizes, Queries
from simcore.kernels.distances.kernel_sums import SMALLEST_SUM, TERM_WORK
from simcore.kernels.jit import Array
from simcore.kernels.vectors import LANES
from simcore.rules import nanoseconds as ns
from simcore.rules import parzen_filter
from simcore.rules.cube import TurnedPart, turned_parts
from simcore.rules.deciding import RoughDecisions
from simcore.rules.geometry import DIAGONAL_METRICS, Geometry, Metric
from simcore.rules.metric_costs import MetricCost
from simcore.rules.threads import over_spans
from simcore.rules.ties import is_local, log_size_corrections
from simcore.rules.tuned import Auto, Candidates, TunedFits, TunedRule, candidates
from simcore.rules.tuning import OCTAVE, WIDENINGS, Ladder
from simcore.rules.volumes import log_unit_ball
from simcore.rules.whitened import QueriedDesigns

Size = Annotated[float, Field(ge=1e-100, le=1e100)]
STEP = 2 ** (1 / OCTAVE)
RUNGS = range(-6, 10)  # about the size that suits a density estimate; decisions prefer wider kernels
MOST_CUBE_FEATURES = 2000  # where its axes turn, which takes square matrices
FORMS = {"gaussian": distances.SMOOTH, "ball": distances.BALL, "cube": distances.CUBE}


class DensityRule(TunedRule):
    """A nonparametric density for each class, under any metric, with offsets."""

    has_offsets: ClassVar[bool] = True
    metric: Metric | Auto | Candidates[Metric] = Field("auto", description='a metric, a list of them or "auto"')

    @cached_property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(candidates(self.metric) or get_args(Metric)))


class Parzen(DensityRule):
    """The mean of a kernel over each class."""

    value_name: ClassVar[str] = "size"
    tempered: ClassVar[bool] = True
    size: Size | Auto | Candidates[Size] = Field("auto", description='a positive number, a list of them or "auto"')
    threshold: float | Literal["auto", "gaussian"] | Candidates[float] = Field(
        "auto", description='a number, a list of them, "auto" or "gaussian"'
    )
    kernel: Literal["gaussian", "ball", "cube"] = Field("gaussian", description='"gaussian", "ball" or "cube"')
    shape: float = Field(1.0, ge=0.1, le=20, description="a number from 0.1 to 20")

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if self.threshold == "gaussian" and not {"class", "adaptive"}.issuperset(self.metrics):
            raise ValueError('threshold = "gaussian" needs metric = "class" or "adaptive"')
        if self.shape != 1 and self.kernel != "gaussian":
            raise ValueError('shape belongs to kernel = "gaussian"')
        return self

    @property
    def thresholds(self) -> list[float] | None:
        return [0.0] if self.threshold == "gaussian" else candidates(self.threshold)

    def has_closed_form(self, metric: str) -> bool:
        # The cube's axes turn with the covariance, and not by rank one.
        return self.kernel != "cube" or metric in DIAGONAL_METRICS

    def works_in_span(self, shape: Shape, metric: str) -> bool:
        # The cube's axes do not lie in the span of the rows.
        return self.kernel != "cube" and super().works_in_span(shape, metric)

    def fit(self, designs: Designs) -> TunedFits:
        dim = designs.sample.dim
        if dim > MOST_CUBE_FEATURES and not all(map(self.has_closed_form, self.metrics)):
            raise InputError(
                f'kernel = "cube" under a full covariance takes at most {MOST_CUBE_FEATURES:,} features, not {dim:,}: '
                'give metric = "euclidean" or "standardized", another kernel, or select'
            )
        return super().fit(designs)

    def automatic_ladder(self, designs: Designs, has_units: bool) -> Ladder:
        dims = np.maximum(designs.varies.sum(axis=1), 1)
        middle = designs.counts.mean(axis=1) ** (-1 / (dims + 4))
        if has_units:
            middle *= _median_spreads(designs) / np.sqrt(dims)
        reserve = WIDENINGS * OCTAVE
        values = middle[:, None] * STEP ** np.arange(RUNGS.start - reserve, RUNGS.stop + reserve)
        return Ladder(values, values[:, reserve], reserve=reserve)

    def _kernel_ladder(self, geometry: Geometry, sizes: Array) -> tuple[KernelLadder, KernelSizes]:
        """For the ascending sizes[fit, rung]."""
        constants = _kernel_constants(self.kernel, self.shape, geometry.sample.dim)
        factors, log_integrals = constants.take(geometry.dims, axis=1)
        sizes = np.ascontiguousarray(sizes, np.float64)
        # Without these offsets the determinant swamps a wide kernel.
        gaussian_offsets = geometry.per_class and (self.threshold == "gaussian" or self.tunes_threshold)
        # Squaring is only for tuning, since in a sweep a size's numbers must not depend on the other sizes.
        ladder = KernelLadder(FORMS[self.kernel], self.shape, factors, sizes, may_square=self.tunes_value)
        return ladder, KernelSizes(sizes, geometry.dims, log_integrals, gaussian_offsets)

    def score_queries(self, queried: QueriedDesigns, values: Array) -> Array:
        geometry = queried.geometry
        sample = geometry.sample
        ladder, kernel_sizes = self._kernel_ladder(geometry, values)
        scores = queried.empty_scores(values.shape[1])
        nearby = np.zeros(scores.shape[1:]) if sample.has_ties else None
        for label in range(sample.n_classes):
            rows, metric, _ = queried.whitened(label)
            log_sums = scores[label]
            if self.has_closed_form(queried.metric):
                _sum_kernels(rows, metric.queries, ladder, log_sums)
            else:
                _sum_turned_cubes(turned_parts(geometry, label, rows, metric.queries), ladder, log_sums)
            if nearby is not None:
                nearby += np.exp(log_sums)
            distances.to_log_densities(
                queried.class_terms(label, metric.log_dets, metric.adaptation), kernel_sizes, log_sums
            )
        if nearby is not None:
            # A kernel wider than the data's spread blurs their steps, and leaves no ties.
            narrow = values[:, :, None] <= (sample.spread if queried.metric == "euclidean" else 1.0)
            class_sizes = queried.class_sizes
            scores += log_size_corrections(sample, class_sizes) * (narrow & is_local(nearby, class_sizes))
        return scores

    def decide_roughly(self, queried: QueriedDesigns, values: Array, offsets: Array) -> RoughDecisions | None:
        if self.kernel != "gaussian" or self.shape != 1 or not parzen_filter.pays(queried):
            return None
        _, kernel_sizes = self._kernel_ladder(queried.geometry, values)
        return parzen_filter.decide(queried, kernel_sizes, offsets)

    def n_rungs(self, cost: MetricCost) -> float:
        return len(self.values) if self.values else len(RUNGS) + (2 * WIDENINGS * OCTAVE if cost.in_span else 0)

    def scoring_nanoseconds(self, cost: MetricCost, queries: float, tuning: bool) -> float:
        shape = cost.shape
        further_rungs = self.n_rungs(cost) - 1 if tuning else 0
        per_pair = ns.TERM + ns.FURTHER_TERM * further_rungs + ns.PAIR_AXIS * cost.n_axes * (2 if tuning else 1)
        panels = ns.PANEL * cost.n_axes * shape.n_classes
        outputs = ns.OUTPUT * queries * shape.n_classes * (1 + further_rungs)
        return cost.preparing_search(queries) + panels + max(queries, LANES) * shape.rows * per_pair + outputs

    def shares_distances(self, shape: Shape) -> bool:
        """Not where the sums underflow, if the features have unit variance."""
        underflows = self.values is not None and shape.dim / min(self.values) ** 2 > -math.log(SMALLEST_SUM)
        return super().shares_distances(shape) and not underflows

    def weighting_nanoseconds(self, shape: Shape, queries: float) -> float:
        return queries * (ns.WEIGHTED_TERM * shape.rows + ns.OUTPUT * shape.n_classes)


@lru_cache(maxsize=64)
def _kernel_constants(kernel: str, shape: float, most_dims: int) -> Array:
    """[2, dims]: b, where the kernel is a function of b D² / r²; and ln of its integral at r = 1."""
    dims = np.arange(most_dims + 1)
    if kernel == "cube":
        return np.array([np.full(dims.shape, 1 / 3), dims * math.log(2 * math.sqrt(3))])
    if kernel == "ball":
        return np.array([1 / (dims + 2), log_unit_ball(dims) + dims / 2 * np.log(dims + 2)])
    if shape == 1:
        return np.array([np.full(dims.shape, 0.5), dims / 2 * math.log(2 * math.pi)])
    positive_dims = np.maximum(dims, 1)
    log_b = gammaln((positive_dims + 2) / (2 * shape)) - gammaln(positive_dims / (2 * shape)) - np.log(positive_dims)
    return np.array([np.exp(log_b), log_unit_ball(dims) + gammaln(dims / (2 * shape) + 1) - dims / 2 * log_b])


def _sum_kernels(rows: DesignRows, queries: Queries, ladder: KernelLadder, out: Array) -> None:
    """out[design, rung, query]: ln of the sums of the kernel over the rows."""
    n_fits, n_weightings, n_rows = rows.weights.shape
    _, n_rungs, n_queries = out.shape
    by_weighting = out.reshape(n_fits, n_weightings, n_rungs, n_queries)
    n_exponentials = min(n_rungs, 2) if ladder.may_square else n_rungs
    over_spans(
        lambda span: distances.log_kernel_sums(rows, queries, ladder, span, by_weighting),
        n_fits,
        n_queries,
        work_per_query=n_rows * (queries.points.shape[2] + TERM_WORK * n_exponentials + n_rungs * n_weightings),
    )


def _sum_turned_cubes(parts: Iterable[TurnedPart], ladder: KernelLadder, out: Array) -> None:
    for part in parts:
        fits = np.full(len(part.rows.points), part.fit)
        part_ladder = ladder._replace(factors=ladder.factors[fits], sizes=ladder.sizes[fits])
        log_sums = np.empty((len(fits), out.shape[1], part.queries.points.shape[1]))
        _sum_kernels(part.rows, part.queries, part_ladder, log_sums)
        out[part.fit, :, part.which] = np.hstack(list(log_sums))


def _median_spreads(designs: Designs) -> Array:
    """[fit]: the median distance from the medians, which no outlier can inflate."""
    columns = np.ascontiguousarray(designs.points.swapaxes(1, 2))
    lengths = np.empty(designs.weights.shape)
    orders = columns.argsort(axis=2) if designs.has_features_by_fit else designs.sample.feature_orders[None]
    distances.lengths_from_medians(columns, orders, designs.weights, lengths)
    spreads = np.empty(len(designs))
    distances.typical_lengths(lengths, lengths.argsort(axis=1), designs.weights, spreads)
    return spreads
