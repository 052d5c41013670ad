"""Metrics: the covariance behind each, and the coordinates in which it is Euclidean."""

from functools import partial
from typing import ClassVar, Literal, Self

import numpy as np

from simcore.data.designs import Designs
from simcore.kernels import factoring, moments, whitening
from simcore.kernels.jit import Array
from simcore.memo import Memo
from simcore.rules.threads import over_spans

CommonMetric = Literal["euclidean", "standardized", "pooled"]
Metric = Literal["euclidean", "standardized", "pooled", "class", "adaptive"]
DIAGONAL_METRICS = ("euclidean", "standardized")
NARROW = 100  # features, up to which a square matrix of them is quick and small


class Geometry(Memo):
    """One kind of covariance for each design of a batch: a matrix for each class, or one for all classes.

    The Euclidean kind has no means, divisors or eigenvalue bounds.
    """

    means: Array  # [fit, class, feature]
    divisors: Array  # [fit, matrix]: of the scatter
    whiteners: Array  # [fit, matrix, feature, axis]; a diagonal one has a single row
    eigenvalue_bounds: Array  # [fit, matrix]: see `factoring.Factors`
    by_fit: ClassVar = {"means", "divisors", "whiteners", "eigenvalue_bounds", "dims", "regularised", "log_dets"}

    def __init__(self, designs: Designs, kind: str, shrinkage: float = 0.0) -> None:
        self.sample = designs.sample
        self.kind = kind
        self.shrinkage = shrinkage
        self.per_class = kind == "class"
        self._attach(designs)
        self.dims = designs.varies.sum(axis=1, keepdims=True)  # [fit, 1]: the features that vary
        self.regularised = np.zeros(len(designs), bool)
        self.log_dets = np.zeros((len(designs), self.sample.n_classes if self.per_class else 1))  # [fit, matrix]
        self._is_identity = kind == "euclidean" and designs.varies.all()
        if kind == "euclidean":
            self.whiteners = designs.varies.astype(np.float64)[:, None, None, :]
        else:
            self._estimate(designs)

    def _attach(self, designs: Designs) -> None:
        self.counts = designs.counts  # [fit, class]
        self._points_by_fit = designs.points if designs.has_features_by_fit else None
        self._keeps_rows = len(designs) == 1 or designs.is_small

    @classmethod
    def of(cls, designs: Designs, metric: str, shrinkage: float = 0.0) -> Self:
        kind = "class" if metric == "adaptive" else metric
        key = (cls.__name__, kind, shrinkage)

        if designs.source is not None and (known := designs.source.designs.recall(key)):
            return designs.remember(key, partial(known._part, designs, designs.source.fits))
        return designs.remember(key, partial(cls, designs, kind, shrinkage))

    def _part(self, designs: Designs, fits: Array | slice) -> Self:
        """For those of its fits, whose design sets these are."""
        part = object.__new__(type(self))
        for name, value in self.__getstate__().items():
            part.__dict__[name] = value[fits] if name in self.by_fit else value
        part._attach(designs)
        return part

    def _pooled_variances(self, designs: Designs, full: bool) -> tuple[Array, Array]:
        """[fit, feature]: as they are, and with no zeros where a feature varies. Sets the means and divisors too."""
        self.means, class_scatter = designs.moments(full)
        self.divisors = np.zeros(self.log_dets.shape)
        variances, positive_variances = np.empty((2, len(designs), self.sample.dim))
        moments.pooled_variances(self.counts, self.means, class_scatter, self.divisors, variances, positive_variances)
        return variances, positive_variances

    def _estimate(self, designs: Designs) -> None:
        diagonal = self.kind == "standardized"
        variances, positive_variances = self._pooled_variances(designs, full=not diagonal)
        self.eigenvalue_bounds = np.zeros(self.log_dets.shape)
        if diagonal:
            self._standardize(variances, positive_variances, designs.varies)
            return
        class_scatter = designs.moments(full=True).scatter
        scatter = class_scatter if self.per_class else class_scatter.sum(axis=1, keepdims=True)
        if self.per_class and not self.shrinkage:
            as_singular = self.is_too_small(self.counts.sum(axis=1, keepdims=True) * self.sample.shares)
        else:
            as_singular = np.zeros(self.log_dets.shape, bool)
        self.whiteners = np.zeros(scatter.shape)
        factoring.factorise(
            factoring.Covariances(scatter, self.divisors, variances, positive_variances, designs.varies, as_singular),
            self.shrinkage,
            factoring.Factors(self.whiteners, self.log_dets, self.eigenvalue_bounds, self.regularised),
        )

    def is_too_small(self, fixed_parts: Array) -> Array:
        """[fit, …]: whether a class's fixed part of its design set would leave its covariance singular.

        Going by its own count alone, a class of d + 1 rows would be regularised just when one of its rows is left out,
        and would then win that row, even on pure noise.
        """
        return fixed_parts < (self.dims + (1 - 1e-9) if self.sample.fixed_priors else -np.inf)

    def _standardize(self, variances: Array, positive_variances: Array, varies: Array) -> None:
        self.regularised = (varies & (variances == 0)).any(axis=1)
        blend = factoring.REGULARISATION * self.regularised[:, None]
        variances = np.where(varies, (1 - blend) * variances + blend * positive_variances, 1.0)
        self.log_dets = np.log(variances).sum(axis=1, keepdims=True)
        self.whiteners = (varies / np.sqrt(variances))[:, None, None, :]

    def matrix_of(self, label: int | None) -> int:
        return label if self.per_class and label is not None else 0

    def whiten(self, points: Array, label: int | None) -> Array:
        """points[fit or 1, point, feature] in the class's coordinates, about its mean if the metric is its own."""
        if self._is_identity:
            return points if len(points) == len(self.counts) else points.repeat(len(self.counts), axis=0)
        matrix = self.matrix_of(label)
        centres = self.means[:, matrix].copy() if self.per_class else np.zeros((len(self.counts), self.sample.dim))
        white = np.empty((len(self.counts), *points.shape[1:]))
        whitening.whiten(points, centres, np.ascontiguousarray(self.whiteners[:, matrix]), white)
        return white

    def whiten_by_class(self, points: Array) -> Array:
        """[class × fit, point, axis], if each class has a metric of its own."""
        centres, whiteners = (np.concatenate(by_fit.swapaxes(0, 1)) for by_fit in (self.means, self.whiteners))
        white = np.empty((len(centres), *points.shape[1:]))
        whitening.whiten(points, centres, whiteners, white)
        return white

    def _white_rows(self, label: int | None) -> Array:
        points = self.sample.points[None] if self._points_by_fit is None else self._points_by_fit
        return self.whiten(np.ascontiguousarray(points[:, self.sample.rows_of(label)]), label)

    def rows_of(self, label: int | None) -> tuple[Array, Array, Array]:
        """The class's whitened rows, with their groups and labels as [1, row]."""

        def compute() -> tuple[Array, Array, Array]:
            sample = self.sample
            rows = sample.rows_of(label)
            return self._white_rows(label), sample.groups[None, rows].astype(np.float64), sample.labels[None, rows]

        return self.remember(("rows", label), compute) if self._keeps_rows else compute()

    def to_means(self, points: Array) -> Array:
        return squared_distances(points, self.means, self.whiteners)


def squared_distances(points: Array, means: Array, whiteners: Array) -> Array:
    """[class, fit, point]: from points[fit or 1, point, feature] to means[fit, class, feature]."""
    n_fits, n_classes, dim = means.shape
    if whiteners.shape[2:] != (dim, dim):
        raise ValueError(f"the whiteners must be full matrices, not of shape {whiteners.shape[2:]}")
    lengths = np.empty((n_classes, n_fits, points.shape[1]))
    over_spans(
        lambda span: whitening.squared_lengths(points, means, whiteners, span, lengths),
        *lengths.shape[1:],
        work_per_query=whiteners[0].size,
    )
    return lengths
