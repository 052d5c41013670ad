"""A labelled sample."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from simcore.data.coding import gaps_as_values
from simcore.errors import InputError
from simcore.kernels import passes
from simcore.kernels.jit import Array
from simcore.kernels.rows import class_shares

BATCH_NUMBERS = 2**22  # bounds the working arrays of a batch of fits
PROBE_NUMBERS = 20_000  # from which the origin is chosen
EVERY_ROW = np.empty(0, np.int64)
SMALLEST_RANGE = 1e-100  # of a feature that varies: its square stays far from underflow


class Shape(NamedTuple):
    """As much of a sample as the cost model needs."""

    rows: float
    dim: int
    n_classes: int
    smallest_class: float
    groups: float
    # These are known only where the values have been probed.
    tied_fraction: float = 0.0  # of the pairs of rows, those that are equal
    singular_metrics: tuple[str, ...] = ()

    def part(self, fraction: float) -> Shape:
        return self._replace(
            rows=self.rows * fraction, smallest_class=self.smallest_class * fraction, groups=self.groups * fraction
        )


def rarer_class(counts: Array) -> int:
    """Of two classes; the second where they are equally common."""
    return int(counts[-1] <= counts[0])


class Sample:
    """Rows sorted by class. Labels run from 0; priors default to the class shares, and groups to the rows.

    `counted` are the labels that estimators count errors against, where those differ from the design's.
    `random_classes` is the number of classes, for labels that were drawn at random. Then a class may be absent, and
    every set of rows takes its priors from its own counts.
    `positive` is the class that sensitivity is about; by default the rarer one.
    `table` is the user's own object behind the features, whose rows an outside classifier is given.
    `categorical` marks the features that hold codes 0, 1, … for levels. A missing cell is NaN. Rules take neither, and
    must then be run `with_encoding`.
    """

    def __init__(
        self,
        features: Array,
        labels: Array,
        priors: Array | None = None,
        groups: Array | None = None,
        counted: Array | None = None,
        *,
        random_classes: int = 0,
        positive: int | None = None,
        table: Any = None,
        categorical: Array | None = None,
    ) -> None:
        self.given = np.ascontiguousarray(features, np.float64)  # in the order given
        self.size, self.dim = self.given.shape
        self.counts = np.bincount(labels, minlength=random_classes)
        self.n_classes = len(self.counts)
        self.has_every_class = bool(self.counts.all())
        self.order = labels.astype(np.min_scalar_type(self.n_classes)).argsort(kind="stable")  # a radix sort
        self.categorical = np.zeros(self.dim, bool) if categorical is None else categorical
        self.table = table
        self.table_rows = self.order  # where each row stands in the user's table
        self.labels = np.arange(self.n_classes).repeat(self.counts)
        self.counted = self.labels if counted is None else counted[self.order].astype(np.int64)
        self.bounds = np.concatenate(([0], self.counts.cumsum()))
        self.shares = self.counts / self.size
        self.fixed_priors = not random_classes
        self.priors = self.shares if priors is None or random_classes else np.ascontiguousarray(priors, np.float64)
        self.positive = rarer_class(self.counts) if positive is None else positive
        if groups is None:
            self.groups = np.arange(self.size)
            self.n_groups = self.size
        else:
            names, self.groups = np.unique(groups[self.order], return_inverse=True)
            self.n_groups = len(names)
        # Measuring from a central data value is exact for integers, and keeps the digits of offset features.
        probe = np.sort(self.given[self.order[:: self.size // max(3, min(64, PROBE_NUMBERS // self.dim)) + 1]], axis=0)
        self.origin = probe[len(probe) // 2]
        self._check_ranges((probe[-1] - probe[0] < SMALLEST_RANGE).nonzero()[0])

    @classmethod
    def unlabelled(cls, features: Array, table: Any = None) -> Sample:
        """Rows with no classes, in the order given."""
        return cls(features, np.zeros(len(features), np.int64), table=table)

    def _check_ranges(self, columns: Array) -> None:
        if not len(columns):
            return
        ranges = np.ptp(self.given[:, columns], axis=0)
        for column, extent in zip(columns, ranges, strict=True):
            if 0 < extent < SMALLEST_RANGE:
                raise InputError(
                    f"feature {column + 1} of {self.dim} varies by only {extent:.1e}, and the limit is "
                    f"{SMALLEST_RANGE:g}: give it in smaller units, or leave it out"
                )

    @cached_property
    def needs_encoding(self) -> bool:
        return bool(self.categorical.any() or np.isnan(self.given.min()))

    @cached_property
    def has_ties(self) -> bool:
        """Whether distances tie: rows have copies, or every feature has at most half as many values as rows."""
        most_values = 0
        for column in self.given.T:
            ordered = np.sort(gaps_as_values(column))
            most_values = max(most_values, 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1])))
            if most_values == self.size:
                return False
        return 2 * most_values <= self.size or len(np.unique(gaps_as_values(self.given), axis=0)) < self.size

    @cached_property
    def spread(self) -> float:
        """The root mean square of the features' standard deviations."""
        return float(np.sqrt(self.given.var(axis=0).mean()))

    @cached_property
    def points(self) -> Array:
        """Made on first use, so that checking a request waits for no kernel to compile."""
        points = np.empty(self.given.shape)
        passes.shift(self.given, self.order, self.origin, points)
        return points

    @cached_property
    def features(self) -> Array:
        """The rows as they were given, while `points` are measured from the origin."""
        return self.given.take(self.order, axis=0)

    @cached_property
    def feature_orders(self) -> Array:
        """[feature, rank]: the rows in the order of each feature."""
        return np.ascontiguousarray(self.points.T).argsort(axis=1)

    @cached_property
    def log_priors(self) -> Array:
        return np.log(self.priors)

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.size, self.dim, self.n_classes, int(self.counts.min()), self.n_groups)

    def part(self, rows: Array) -> Sample:
        """Some rows, of every class, as a sample of their own. Votes weigh what they do in the whole."""
        rows = rows[np.argsort(self.order[rows])]
        part = Sample(
            self.features[rows],
            self.labels[rows],
            self.priors,
            self.groups[rows],
            positive=self.positive,
            table=self.table,
            categorical=self.categorical,
        )
        part.shares = self.shares
        part.table_rows = self.table_rows[rows[part.order]]
        return part

    def relabelled(self, labels: Array, keep_priors: bool) -> Sample:
        """The same rows and groups with other labels."""
        priors = self.priors if keep_priors else None
        changed = Sample(self.features, labels, priors, self.groups, table=self.table, categorical=self.categorical)
        changed.table_rows = self.table_rows[changed.order]
        return changed

    @cached_property
    def of_present_classes(self) -> Sample:
        """The same rows in the same order, with only the classes that have some numbered."""
        present, labels = np.unique(self.labels, return_inverse=True)
        narrow = Sample(self.features, labels, groups=self.groups, random_classes=len(present), table=self.table)
        narrow.categorical = self.categorical
        narrow.table_rows = self.table_rows
        return narrow

    def with_features(self, features: Array) -> Sample:
        """The same rows, with features[row, new feature] in their sorted order."""
        random_classes = 0 if self.fixed_priors else self.n_classes
        groups = self.groups if self.grouped else None
        changed = Sample(features, self.labels, self.priors, groups, random_classes=random_classes)
        changed.shares = self.shares
        changed.table_rows = self.table_rows
        return changed

    @property
    def grouped(self) -> bool:
        return self.n_groups < self.size

    @cached_property
    def rows_by_group(self) -> tuple[Array, Array]:
        """The rows in the order of their groups, and where each group starts among them."""
        order = np.argsort(self.groups, kind="stable")
        return order, np.searchsorted(self.groups[order], np.arange(self.n_groups))

    @cached_property
    def row_shares(self) -> Array:
        """What each row counts for in an error rate."""
        return (self.priors / np.maximum(self.counts, 1)).repeat(self.counts)

    def rows_of(self, label: int | None) -> slice:
        return slice(None) if label is None else slice(self.bounds[label], self.bounds[label + 1])

    def class_totals(self, values: Array) -> Array:
        """Sum the last axis, which runs over rows, within each class."""
        if self.has_every_class:
            return np.add.reduceat(values, self.bounds[:-1], axis=-1)
        totals = np.zeros((*values.shape[:-1], self.n_classes))
        totals[..., self.counts > 0] = self.of_present_classes.class_totals(values)
        return totals

    def shares_under(self, weights: Array, stratified: bool = False) -> Array:
        """What each row counts for in an error rate over weighted rows. Absent classes count for nothing.

        With random labels, rows speak for their own class shares, unless they were drawn `stratified` by class.
        """
        weights = np.ascontiguousarray(weights, np.float64)
        if not (self.fixed_priors or stratified):
            return weights / weights.sum(axis=-1, keepdims=True)
        shares = np.empty(weights.shape)
        class_shares(weights.reshape(-1, self.size), self.bounds, self.priors, shares.reshape(-1, self.size))
        return shares

    def log_priors_under(self, counts: Array) -> Array:
        """The log priors of design sets with counts[class, …]. They broadcast against the counts."""
        if self.fixed_priors:
            return self.log_priors.reshape(-1, *[1] * (counts.ndim - 1))
        with np.errstate(divide="ignore"):
            return np.log(counts / np.maximum(counts.sum(axis=0), 1))

    @cached_property
    def batch_size(self) -> int:
        """How many design sets are drawn together. A rule that needs more room for each takes fewer at a time."""
        dim = min(self.dim, 16)
        return max(1, BATCH_NUMBERS // (self.size * max(dim, 8 * self.n_classes) + self.n_classes * dim**2))


def from_origin(features: Array, origin: Array) -> Array:
    """features − origin, for features[…, feature]. It may be the same array."""
    if features.size > PROBE_NUMBERS and not origin.any():
        return np.ascontiguousarray(features, np.float64)
    flat = np.ascontiguousarray(features, np.float64).reshape(-1, len(origin))
    points = np.empty(features.shape)
    passes.shift(flat, EVERY_ROW, origin, points.reshape(flat.shape))
    return points
