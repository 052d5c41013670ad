"""Nearest-neighbour searches among whitened rows. Distances are squared, and ks[fit, rung] ascend."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from simcore.kernels import neighbours
from simcore.kernels.distances import DesignRows, Queries
from simcore.kernels.jit import ABSENT, Array
from simcore.kernels.vectors import LANES32
from simcore.rules.merging import merged_copies
from simcore.rules.threads import over_spans
from simcore.rules.tiling import tiled_order
from simcore.rules.whitened import Whitened

TREE_ROWS = 400  # from which a tree of boxes pays; it doubles with each feature
INDEXED_ROWS = 500  # a smaller design's index is made anew as quickly as it is kept


class Shells(NamedTuple):
    """The rows that tie at the k-th distance. Arrays are [design, rung, query]."""

    radius: Array
    inner_radius: Array  # of the furthest row that is strictly nearer, or 0
    inner_weight: Array  # of the rows that are strictly nearer
    weight: Array  # of those and the tied rows


def radii(whitened: Whitened, ks: Array) -> Array:
    """[design, rung, query]: the distances to the k-th neighbours."""
    found = _search(whitened, ks, 1, voting=False)[0]
    if whitened.metric.scales is not None:
        found *= whitened.metric.scales[:, None]
    return found


def shells(whitened: Whitened, ks: Array) -> Shells:
    found = _search(whitened, ks, len(Shells._fields), voting=False)
    if whitened.metric.scales is not None:
        found[:2] *= whitened.metric.scales[:, None]
    return Shells(*found)


def votes(whitened: Whitened, ks: Array, n_classes: int) -> Array:
    """[class, design, rung, query]: the votes of the k nearest."""
    return _search(whitened, ks, n_classes, voting=True)


def _indexed(rows: DesignRows, leaving_out: bool) -> tuple[DesignRows, neighbours.NeighbourIndex]:
    """A single fit's rows as its index has them: without copies, and in the order of any tree."""
    rows = merged_copies(rows, by_group=leaving_out)
    _, n_rows, dim = rows.points.shape
    with_tree = n_rows >= TREE_ROWS << dim
    if with_tree:
        order = tiled_order(rows.points[0], neighbours.LEAF_ROWS, halving=True)
        rows = DesignRows(
            rows.points.take(order, axis=1),
            rows.weights.take(order, axis=2),
            rows.groups.take(order, axis=1),
            rows.labels.take(order, axis=1),
        )
    return rows, neighbours.build_index(rows, with_tree)


def _spare_rows(k: int, weights: Array) -> int:
    """How much longer than k a list must be, for a resample hardly ever to run past its end."""
    enough_weight = k + 6 * math.sqrt(k) + 10
    return max(0, int(enough_weight / max(weights.mean(), 0.01) - k))


def _search(whitened: Whitened, ks: Array, n_results: int, voting: bool) -> Array:
    """[result, design, rung, query]"""
    rows, metric, memo = whitened
    n_fits, n_weightings, n_rows = rows.weights.shape
    _, n_queries, dim = metric.queries.points.shape
    ks = ks.astype(np.int64)
    spare = _spare_rows(int(ks.max()), rows.weights) if n_weightings > 1 else 0
    index = neighbours.NO_INDEX
    if n_fits == 1 and n_rows >= INDEXED_ROWS:
        leaving_out = metric.queries.left_out is not ABSENT
        make = partial(_indexed, rows, leaving_out)
        rows, index = make() if memo is None else memo.remember(("index", leaving_out), make)
    with_tree = index.tree.size > 0

    queries = metric.queries
    if with_tree:  # a block of queries that lie together visits few boxes
        order = tiled_order(queries.points[0], LANES32, halving=False)
        queries = Queries(*(array if array is ABSENT else array.take(order, axis=1) for array in queries))
    found = np.empty((n_results, n_fits, n_weightings, ks.shape[1], n_queries))
    rows_visited = TREE_ROWS << dim if with_tree else rows.points.shape[1]
    over_spans(
        lambda span: neighbours.nearest(rows, index, queries, ks, spare, voting, span, found),
        n_fits,
        n_queries,
        work_per_query=rows_visited * (dim + 4) / 2 + 100 * n_weightings * int(ks[0, -1]),
    )
    if with_tree:
        places = np.empty_like(order)
        places[order] = np.arange(n_queries)
        found = found.take(places, axis=-1)
    return found.reshape(n_results, n_fits * n_weightings, ks.shape[1], n_queries)
