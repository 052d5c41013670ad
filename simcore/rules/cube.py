"""Coordinates for the cube kernel, whose edges follow the symmetric square root of the covariance.

If Δ @ T is white and T = U Σ Vᵀ, then Δ @ T V Uᵀ = Δ @ A^(−1/2).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simcore.data.sample import BATCH_NUMBERS
from simcore.kernels.distances import DesignRows, Queries
from simcore.kernels.jit import ABSENT, Array
from simcore.rules.geometry import Geometry


class TurnedPart(NamedTuple):
    """Some queries of one fit, along the cube's axes. Under the adaptive metric, each query is a fit of its own."""

    fit: int
    which: slice  # of the queries
    rows: DesignRows
    queries: Queries


def _rotations(whiteners: Array) -> Array:
    """V Uᵀ for each T."""
    left, _, right = np.linalg.svd(whiteners)
    return (left @ right).swapaxes(-1, -2)


def _stretches(directions: Array) -> Array:
    """For each u of directions[query, axis], the symmetric root of I + u uᵀ."""
    lengths = (directions**2).sum(axis=1)[:, None, None]
    outer_products = directions[:, :, None] * directions[:, None, :]
    return np.eye(directions.shape[1]) + outer_products / (1 + np.sqrt(1 + lengths))


def turned_parts(geometry: Geometry, label: int, rows: DesignRows, queries: Queries) -> Iterator[TurnedPart]:
    """The whitened rows of a class, and the queries, turned to the cube's axes."""
    for fit, padded_whitener in enumerate(geometry.whiteners[:, geometry.matrix_of(label)]):
        dim = max(int(geometry.dims[fit, 0]), 1)
        kept_features = np.argsort(~padded_whitener.any(axis=1), kind="stable")[:dim]
        whitener = padded_whitener[kept_features, :dim]
        design = rows.points[fit, :, :dim]
        points = queries.points[fit, :, :dim]
        adaptive = queries.gains is not ABSENT
        step = max(1, BATCH_NUMBERS // (design.size + dim**2)) if adaptive else len(points)
        for first in range(0, len(points), step):
            which = slice(first, first + step)
            if adaptive:
                stretches = _stretches(queries.gains[fit, which] * points[which])
                maps = stretches @ _rotations(whitener @ stretches)
                turned_points = points[which, None] @ maps
            else:
                maps = _rotations(whitener)[None]
                turned_points = points @ maps
            weights = rows.weights[fit, None].repeat(len(maps), axis=0)
            turned_rows = DesignRows(design @ maps, weights, rows.groups, rows.labels)
            yield TurnedPart(fit, which, turned_rows, Queries(turned_points))
