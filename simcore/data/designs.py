"""A batch of design sets: the weightings of a sample's rows that rules are fitted to."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simcore.data.sample import Sample, from_origin
from simcore.kernels import moments
from simcore.kernels.jit import Array
from simcore.kernels.rows import Members, list_members, list_rows
from simcore.memo import Memo


def at_rows(values: Array, rows: Array, fits: Array | slice = slice(None)) -> Array:
    """Of values[fit or 1, row, …], those at rows[listed fit, point]."""
    return values[0].take(rows, axis=0) if len(values) == 1 else values[np.arange(len(values))[fits, None], rows]


def listed_rows(chosen: Array) -> tuple[Array, Array]:
    """For a mask [fit, row]: each fit's chosen rows, padded to one length, and which of those are real."""
    shape = (len(chosen), chosen.sum(axis=1).max())
    rows = np.empty(shape, np.int64)
    is_real = np.empty(shape, bool)
    list_rows(np.ascontiguousarray(chosen), rows, is_real)
    return rows, is_real


class Moments(NamedTuple):
    means: Array  # [fit, class, feature]
    scatter: Array  # [fit, class, feature or 1, feature]


class Source(NamedTuple):
    """A larger batch that holds the same design sets. What is known of it need not be computed again."""

    designs: Designs
    fits: Array | slice


class Designs(Memo):
    """A batch of design sets: weights[fit, row] says how often each holds each row of the sample.

    Behind a step, each fit has `features` of its own, and the sample's are the first fit's.
    """

    source: Source | None = None

    def __init__(self, sample: Sample, weights: Array | None = None, features: Array | None = None) -> None:
        self.sample = sample
        self._features = features
        self.has_features_by_fit = features is not None
        self.weights = np.ones((1, sample.size)) if weights is None else np.ascontiguousarray(weights, np.float64)
        self.counts = sample.class_totals(self.weights)

    def __len__(self) -> int:
        return len(self.weights)

    @classmethod
    def joined(cls, parts: Sequence[Designs]) -> Designs:
        """Design sets of one sample as one batch, which becomes their source."""
        joint = cls(parts[0].sample, np.concatenate([part.weights for part in parts]))
        first = 0
        for part in parts:
            part.source = Source(joint, slice(first, first + len(part)))
            first += len(part)
        return joint

    @cached_property
    def is_small(self) -> bool:
        """Whether it can afford to keep copies of its rows. Of a splitter's batches, only the last one can."""
        return 8 * len(self) * max(self.sample.dim / 16, 1) <= self.sample.batch_size

    @property
    def features(self) -> Array:
        """[fit or 1, row, feature]"""
        return self.sample.features[None] if self._features is None else self._features

    @cached_property
    def points(self) -> Array:
        """The features, measured from the sample's origin."""
        return self.sample.points[None] if self._features is None else from_origin(self._features, self.sample.origin)

    def features_at(self, rows: Array) -> Array:
        """[fit, point, feature], for rows[fit, point]."""
        return at_rows(self.features, rows)

    def points_at(self, rows: Array) -> Array:
        return at_rows(self.points, rows)

    def with_features(self, features: Array, is_centred: bool = False) -> Designs:
        """The same design sets, with features[fit or 1, row, new feature]."""
        sample = self.sample.with_features(features[0])
        if is_centred:  # which spares a copy of them
            sample.origin = np.zeros(sample.dim)
        return Designs(sample, self.weights, features if len(features) > 1 else None)

    def sample_of(self, fit: int) -> Sample:
        """The sample with that fit's features."""
        return self.sample if self._features is None else self.sample.with_features(self._features[fit])

    def reweighted(self, fits: Array | slice, weights: Array) -> Designs:
        """New design sets, over the features of those fits."""
        return Designs(self.sample, weights, None if self._features is None else self._features[fits])

    def take(self, fits: Array) -> Designs:
        """The designs with these ascending numbers."""
        if len(fits) == len(self):
            return self
        part = self.reweighted(fits, self.weights[fits])
        part.source = Source(self, fits)
        return part

    def for_leaving_out(self) -> Designs:
        """The same designs, to keep what is made for each member. A splitter has too many full batches to keep that."""
        if len(self) < self.sample.batch_size:
            return self
        passing = self.reweighted(slice(None), self.weights)
        passing.source = Source(self, slice(None))
        return passing

    def without_memory(self) -> Designs:
        """The same designs, for results that are too large to stay with them: a value for each fit and feature."""
        return copy.copy(self)

    @cached_property
    def whole(self) -> Designs:
        """The one design set that holds every row of the sample."""
        return Designs(self.sample)

    @cached_property
    def shares(self) -> Array:
        return self.sample.shares_under(self.weights)

    def moments(self, full: bool) -> Moments:
        def compute() -> Moments:
            shape = self.counts.shape
            dim = self.sample.dim
            result = Moments(np.zeros((*shape, dim)), np.zeros((*shape, dim if full else 1, dim)))
            moments.class_moments(self.points, self.sample.bounds, self.weights, full, *result)
            return result

        return self.remember(("moments", full), compute)

    @cached_property
    def _variation(self) -> tuple[Array, Array]:
        varies = np.zeros((len(self), self.sample.dim), bool)
        sole_source = np.zeros((len(self), self.sample.n_groups), bool)
        moments.varying_features(self.points, self.sample.groups, self.weights, varies, sole_source)
        return varies, sole_source

    @property
    def varies(self) -> Array:
        """[fit, feature]. Constant features are dropped."""
        return self._variation[0]

    @cached_property
    def drops_features(self) -> Array:
        """[fit]: whether a feature that varies in the whole sample is constant."""
        return (self.varies != self.whole.varies).any(axis=1)

    @property
    def keeps_every_feature(self) -> bool:
        """Whether the same features vary in the sample, and in each design set with and without any one group."""
        return not (self.drops_features.any() or self._variation[1].any())

    def _group_totals(self, values: Array) -> Array:
        """[class, fit, group] sums of values[fit, row]."""
        sample = self.sample
        shape = (sample.n_classes, len(self), sample.n_groups)
        cells = (sample.labels * len(self) + np.arange(len(self))[:, None]) * sample.n_groups + sample.groups
        return np.bincount(cells.ravel(), values.ravel(), int(np.prod(shape))).reshape(shape)

    @cached_property
    def groups_per_class(self) -> Array:
        if self.sample.grouped:
            return (self._group_totals(self.weights) > 0).sum(axis=2).T
        return self.sample.class_totals(np.sign(self.weights))

    @cached_property
    def tunable(self) -> Array:
        """The numbers of those that keep every class without any one group."""
        return (self.groups_per_class.min(axis=1) >= 2).nonzero()[0]

    @cached_property
    def members(self) -> Members:
        sample = self.sample
        shape = (len(self), (self.weights > 0).sum(axis=1).max())
        rows, labels = np.empty((2, *shape), np.int64)
        members = Members(rows, labels, np.empty(shape), np.empty(shape), np.empty(shape, bool))
        list_members(self.weights, self.shares, sample.labels, sample.groups, self._variation[1], members)
        return members

    @cached_property
    def member_groups(self) -> Array:
        """[fit, member]"""
        return self.sample.groups.take(self.members.rows)

    @cached_property
    def member_points(self) -> Array:
        """[fit, member, feature]"""
        rows = self.members.rows
        return self.points if rows.shape == (1, self.sample.size) else self.points_at(rows)

    @property
    def member_weights(self) -> Array:
        """[class, fit, member]: zero but in the member's own class."""
        members = self.members
        classes = np.arange(self.sample.n_classes)[:, None, None]
        return self.remember("member weights", lambda: members.weights * (members.labels == classes))

    @cached_property
    def has_company(self) -> Array | bool:
        """[fit, member]: whether another row is in the member's group."""
        if not self.sample.grouped:
            return False
        group_sizes = self._group_totals(self.weights).sum(axis=0)
        return np.take_along_axis(group_sizes, self.member_groups, axis=1) != self.members.weights

    @cached_property
    def remaining(self) -> Array:
        """[class, fit, member]: the class sizes without the member's group."""
        if self.sample.grouped:
            removed = self._group_totals(self.weights)[:, np.arange(len(self))[:, None], self.member_groups]
        else:
            removed = self.member_weights
        return self.counts.T[:, :, None] - removed
