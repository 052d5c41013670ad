"""Merging the copies of a row into one row of greater weight, which spares a neighbour search their ties."""

import numpy as np

from simcore.kernels.distances import DesignRows

MOST_DISTINCT = 0.7  # the fraction of the rows, up to which merging pays


def merged_copies(rows: DesignRows, by_group: bool) -> DesignRows:
    """Of a single fit. Copies have the same coordinates and label, and if `by_group` the same group."""
    points = rows.points[0]
    groups = rows.groups[0]
    labels = rows.labels[0]
    # Copies have equal sums, so most designs are let through without comparing any rows.
    sums = np.einsum("nd,d->n", points, np.sqrt(np.arange(2, points.shape[1] + 2) + np.pi))
    if len(np.unique(sums)) > MOST_DISTINCT * len(points):
        return rows
    keys = np.column_stack([points, labels, groups] if by_group else [points, labels])
    order = np.lexsort((keys[:, -1], labels, sums))
    ordered = keys[order]
    starts = np.flatnonzero(np.concatenate([[True], (ordered[1:] != ordered[:-1]).any(axis=1)]))
    kept = order[starts]
    weights = np.add.reduceat(rows.weights.take(order, axis=2), starts, axis=2)
    return DesignRows(rows.points.take(kept, axis=1), weights, groups[None, kept], labels[None, kept])
