"""One design set, made ready for searching."""

from typing import NamedTuple

import numpy as np

from simcore.kernels.distances import blocks
from simcore.kernels.distances.blocks import PADDING, DenseRows
from simcore.kernels.distances.float32_filter import FAR
from simcore.kernels.distances.inputs import DesignRows, place_of
from simcore.kernels.jit import Int1, Single1, Single2, Single3, allocator, helper, kernel
from simcore.kernels.neighbours.box_tree import LEAF_ROWS, measure_boxes
from simcore.kernels.vectors import LANES32, aligned, get, put, round_up


class IndexSummary(NamedTuple):
    n_members: int
    unit: float  # the factor that brings the coordinates within ±1
    unweighted: bool  # whether every member's weight is 1


class NeighbourIndex(NamedTuple):
    members: Int1  # [member]: their rows
    labels: Single1  # [member]
    weights: Single1  # [member], under the first weighting
    weightings: Single2  # [member, weighting], where there are several, padded to whole vectors with the last
    coordinates: Single1  # [member × feature], times the unit
    norms: Single1  # [member]
    groups: Single1  # [member]
    tree: Single3  # [node, 2, feature], with no nodes unless a tree was asked for
    summary: IndexSummary


_NONE = np.empty(0, np.float32)
# With this, a search makes each fit's index in turn, in the same memory.
NO_INDEX = NeighbourIndex(
    np.empty(0, np.int64),
    _NONE,
    _NONE,
    _NONE.reshape(0, 0),
    _NONE,
    _NONE,
    _NONE,
    _NONE.reshape(0, 0, 0),
    IndexSummary(0, 1.0, True),
)


@allocator
def new_index(design: DesignRows, with_tree: bool) -> NeighbourIndex:
    _, n_weightings, n_rows = design.weights.shape
    dim = design.points.shape[2]
    capacity = n_rows + PADDING
    n_lanes = round_up(n_weightings, LANES32) if n_weightings > 1 else 0
    n_leaves = 1
    while n_leaves * LEAF_ROWS < n_rows:
        n_leaves *= 2
    return NeighbourIndex(
        np.empty(capacity, np.int64),
        np.empty(capacity, np.float32),
        np.empty(capacity, np.float32),
        aligned(capacity * n_lanes, np.float32).reshape(capacity, n_lanes),
        np.empty(capacity * dim, np.float32),
        np.empty(capacity, np.float32),
        np.empty(capacity, np.float32),
        np.empty((2 * n_leaves if with_tree else 0, 2, dim), np.float32),
        IndexSummary(0, 1.0, True),
    )


@helper
def fill_index(design: DesignRows, fit: int, index: NeighbourIndex) -> IndexSummary:
    members, labels, weights, weightings, coordinates, norms, groups, tree, _ = index
    row_weights = design.weights[fit]
    row_labels = design.labels[place_of(design.labels, fit)]
    n_weightings, n_rows = row_weights.shape
    dim = design.points.shape[2]
    n_members = blocks.list_members(row_weights, members)
    put(members, n_members, 0)  # an empty list points at the first member, even if there is none
    unweighted = True
    for member in range(n_members):
        row = get(members, member)
        put(labels, member, get(row_labels, row))
        put(weights, member, get(row_weights, row))
        unweighted &= get(row_weights, row) == 1
        for weighting in range(weightings.shape[1]):
            weight = get(row_weights, min(weighting, n_weightings - 1) * n_rows + row)
            put(weightings, member * weightings.shape[1] + weighting, weight)
    unit = 1 / blocks.magnitude_bound(design.points[fit])
    rows = DenseRows(coordinates, norms, groups, dim)
    blocks.gather(design, fit, members[:n_members], unit, float(FAR), rows)
    measure_boxes(coordinates, n_members, dim, tree)
    return IndexSummary(n_members, unit, unweighted)


@kernel
def build_index(design: DesignRows, with_tree: bool) -> NeighbourIndex:
    """For the first fit. A tree pays only if each run of LEAF_ROWS rows is compact."""
    index = new_index(design, with_tree)
    members, labels, weights, weightings, coordinates, norms, groups, tree, _ = index
    summary = fill_index(design, 0, index)
    return NeighbourIndex(members, labels, weights, weightings, coordinates, norms, groups, tree, summary)
