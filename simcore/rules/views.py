"""A metric as the distance kernels take it: whitened rows and queries, and each query's own adjustments."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from simcore.kernels import neighbours
from simcore.kernels.jit import ABSENT, Array
from simcore.kernels.selection import CHUNK
from simcore.kernels.vector import NARROW_LANES
from simcore.rules.downdate import Downdate
from simcore.rules.geometry import Geometry
from simcore.rules.threads import over_spans

ADAPTIVE_SHRINK = 0.9  # c: the share of the variance along x − M that the adaptive metric removes
AT_THE_MEAN = 1e-18  # a squared whitened distance that is only rounding
TILED_ROWS, TILED_QUERIES = 1000, 256  # from which boxes pay; the rows double with each feature


def tiled_order(points: Array, leaf: int) -> Array:
    """An order in which each run of `leaf` points fills a small box: sorted into slabs, along each axis in turn."""
    n, dim = points.shape
    order, size = np.arange(n), -(-n // leaf) * leaf
    for axis in range(dim):
        keys = np.full(-(-n // size) * size, np.inf)
        keys[:n] = points[order, axis]
        order = order[(keys.reshape(-1, size).argsort(axis=1) + np.arange(0, len(keys), size)[:, None]).ravel()[:n]]
        size = leaf * math.ceil((size // leaf) ** (1 - 1 / (dim - axis)))
    return order


def _tiles(design: Array, groups: Array, labels: Array) -> tuple[Array, ...]:
    rows = tiled_order(design[0], CHUNK)
    return rows, design.take(rows, axis=1), groups[rows], labels[rows]


@dataclass
class View:
    """The rows of one class, or of all, and the queries. See `density.log_kernel_sums` for the arrays."""

    design: Array
    weights: Array
    groups: Array
    labels: Array
    points: Array
    dim: int
    log_det: Array  # [fit, query or 1], of the covariance
    adaptation: Array | float = 0.0  # what the adaptive metric adds to it
    scale: Array | None = None
    directions: Array | None = None
    feature_scales: Array | None = None
    left_out: Array | None = None
    tiles: Callable[[], tuple[Array, ...]] | None = None  # where boxes pay: a tiled order, and the rows' arrays in it

    @property
    def arguments(self) -> tuple[Array, Array, Array, Array, Array, Array, Array, int]:
        optional = (self.directions, self.feature_scales, self.left_out)
        directions, scales, left_out = (ABSENT if array is None else array for array in optional)
        return self.design, self.weights, self.groups, self.points, directions, scales, left_out, self.dim

    def shape(self, n_rungs: int) -> tuple[int, int, int, int]:
        return (*self.weights.shape[:2], n_rungs, self.points.shape[1])  # type: ignore[return-value]

    def _tiled(self) -> tuple["View", Array]:
        """With near rows together, and near queries too; and where each query has gone."""
        assert self.tiles is not None
        (rows, design, groups, labels), order = self.tiles(), tiled_order(self.points[0], NARROW_LANES)
        own = {name: getattr(self, name) for name in ("points", "directions", "feature_scales", "left_out")}
        moved = {name: None if array is None else array.take(order, axis=1) for name, array in own.items()}
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        weights = self.weights.take(rows, axis=2)
        return replace(self, design=design, weights=weights, groups=groups, labels=labels, **moved), places  # type: ignore[arg-type]

    def _nearest(self, ks: Array, n_classes: int) -> Array:
        n_fits, n_weightings, n_rungs, n_queries = shape = self.shape(ks.shape[1])
        found, ks, spare = np.empty((n_classes or 1, *shape)), ks.astype(np.int64), 0
        if n_weightings > 1:  # a list long enough that a resample hardly ever runs past its end
            k = ks.max()
            spare = max(0, int((k + 6 * np.sqrt(k) + 10) / max(self.weights.mean(), 0.01) - k))
        view, places = self._tiled() if self.tiles is not None else (self, None)
        call = partial(neighbours.nearest, *view.arguments, view.labels, ks, spare, n_classes > 0, places is not None)
        work = self.design.shape[1] * (self.dim + 4) / 2 + 100 * n_weightings * int(ks[0, -1])
        over_spans(lambda span: call(span, found), n_fits, n_queries, work)
        found = found if places is None else found.take(places, axis=-1)
        return found.reshape(-1, n_fits * n_weightings, n_rungs, n_queries)

    def radii(self, ks: Array) -> Array:
        """[fit, rung, query]: squared distances to the ks[fit, rung]-th neighbours."""
        radii = self._nearest(ks, 0)[0]
        return radii if self.scale is None else np.multiply(radii, self.scale[:, None], out=radii)

    def votes(self, ks: Array, n_classes: int) -> Array:
        """[class, fit, rung, query]: the votes of the ks[fit, rung] nearest."""
        return self._nearest(ks, n_classes)


@dataclass
class Scene:
    """Design sets under one metric, and the queries to score.

    weights[fit, weighting, row] has either one weighting per fit, or one fit whose distances serve all. With a
    downdate, the queries are the members, each without its own group.
    """

    metric: str
    geometry: Geometry
    weights: Array
    counts: Array  # [class, fit × weighting, query or 1]
    points: Array  # [fit or 1, query, feature]
    downdate: Downdate | None = None
    _white: Array | None = None

    def view(self, label: int | None) -> View:
        geometry, sample = self.geometry, self.geometry.sample
        rows = sample.rows_of(label)
        if geometry.per_class or self._white is None:
            self._white = geometry.whiten(self.points, label)
        design, groups, labels = geometry.rows_of(label)
        view = View(
            design=design,
            weights=np.ascontiguousarray(self.weights[:, :, rows]),
            groups=groups,
            labels=labels,
            points=self._white,
            dim=sample.dim,
            log_det=geometry.log_dets[:, geometry.matrix_of(label), None],
        )
        if len(design) == 1 and design.shape[1] >= TILED_ROWS * 2**sample.dim and self.points.shape[1] >= TILED_QUERIES:
            view.tiles = partial(geometry.remember, ("tiles", label), partial(_tiles, design, groups, labels))
        stretch = None if self.downdate is None else self._leave_out(view, self.downdate, label)
        if self.metric == "adaptive":
            lengths = np.einsum("fqd,fqd->fq", view.points, view.points)
            shrink = ADAPTIVE_SHRINK * (lengths > AT_THE_MEAN)
            view.adaptation = np.log1p(-shrink)
            stretch = ((0.0 if stretch is None else stretch) + shrink / np.maximum(lengths, AT_THE_MEAN)) / (1 - shrink)
        if stretch is not None:
            axes = view.points if geometry.per_class or self.downdate is None else self.downdate.residuals
            view.directions = axes * np.sqrt(stretch)[:, :, None]
        return view

    def _leave_out(self, view: View, downdate: Downdate, label: int | None) -> Array | None:
        """Adjust the view, and return the factor on (z · Δ)², if there is one."""
        view.left_out = np.ones((*downdate.members.rows.shape, 2))
        view.left_out[:, :, 0] = self.geometry.sample.groups[downdate.members.rows]
        if self.metric == "euclidean":
            return None
        changes = downdate.changes(label)
        view.scale = view.left_out[:, :, 1] = np.where(changes, downdate.scale, 1.0)
        view.log_det = view.log_det + changes * downdate.log_det_change
        if self.metric == "standardized":
            view.feature_scales = downdate.feature_scales
            return None
        return changes * downdate.stretch
