"""One fit's members in float32, class by class, for the filters that settle decisions."""

from typing import NamedTuple

import numpy as np

from simcore.kernels.distances import blocks
from simcore.kernels.distances.blocks import PADDING, DenseRows
from simcore.kernels.distances.float32_filter import FAR
from simcore.kernels.distances.inputs import DesignRows
from simcore.kernels.jit import Array, allocator, helper


class ClassRows(NamedTuple):
    """Each class has its lightest members first, and padding of its own."""

    rows: DenseRows
    weights: Array  # [gathered row]
    starts: Array  # [class]
    ends: Array  # [class]
    largest_norms: Array  # [class]
    members: Array  # working space


@allocator
def new_class_rows(design: DesignRows, n_classes: int) -> ClassRows:
    _, n_rows, dim = design.points.shape
    capacity = n_rows + n_classes * PADDING
    return ClassRows(
        blocks.new_rows(capacity, dim, np.float32),
        np.empty(capacity, np.float32),
        np.empty(n_classes, np.int64),
        np.empty(n_classes, np.int64),
        np.empty(n_classes),
        np.empty(capacity, np.int64),
    )


@helper
def gather_classes(design: DesignRows, fit: int, bounds: Array, unit: float, out: ClassRows) -> None:
    """Class c has the rows from bounds[c] to bounds[c + 1]. Their coordinates are multiplied by the unit."""
    coordinates, norms, groups, dim = out.rows
    weights = design.weights[fit, 0]
    at = 0
    for c in range(len(bounds) - 1):
        members = out.members[: blocks.list_by_weight(weights, bounds[c], bounds[c + 1], out.members)]
        rows = DenseRows(coordinates[at * dim :], norms[at:], groups[at:], dim)
        out.largest_norms[c] = blocks.gather(design, fit, members, unit, float(FAR), rows)
        blocks.gather_weights(weights, members, out.weights[at:])
        out.starts[c] = at
        out.ends[c] = at + len(members)
        at += len(members) + PADDING
