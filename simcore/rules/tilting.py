"""Parzen's sums under the class metric, bounded without a look at any row. See `kernels.distances.moment_bounds`."""

import numpy as np

from simcore.data.designs import Designs
from simcore.kernels import distances
from simcore.kernels.jit import Array
from simcore.rules.geometry import Geometry, squared_distances

# Within these limits, a row at the mean distance keeps a tilted weight of 1e-111 or more.
MOST_FEATURES = 32
NARROWEST = 0.25  # of the sizes


def _own_lengths(designs: Designs, geometry: Geometry) -> Array:
    """[fit, row]: the squared distance to the row's class mean, or 0 if the design set lacks the row."""
    by_class = []
    for label in range(designs.sample.n_classes):
        points = designs.points[:, designs.sample.rows_of(label)]
        parts = (points, geometry.means[:, label, None], geometry.whiteners[:, label, None])
        by_class.append(squared_distances(*map(np.ascontiguousarray, parts))[0])
    return np.hstack(by_class) * (designs.weights > 0)


def _eigenvalue_bounds(matrices: Array) -> Array:
    """Of the largest of each symmetric matrix […, row, column], from the norm of its eighth power."""
    for _ in range(3):
        matrices = matrices @ matrices
    return np.einsum("...ij,...ij->...", matrices, matrices) ** (1 / 16)


def _tilted_classes(designs: Designs, geometry: Geometry, rates: Array) -> distances.TiltedClasses:
    lengths = _own_lengths(designs, geometry)
    tilted = designs.reweighted(slice(None), designs.weights * np.exp(-rates[:, None] * lengths))
    means, scatter = tilted.moments(full=True)
    whiteners = geometry.whiteners
    drifts = np.linalg.norm((means - geometry.means)[:, :, None] @ whiteners, axis=(2, 3))
    covariances = whiteners.swapaxes(2, 3) @ (scatter / tilted.counts[:, :, None, None]) @ whiteners
    reaches = np.sqrt(np.maximum.reduceat(lengths, designs.sample.bounds[:-1], axis=1)) + drifts
    return distances.TiltedClasses(
        np.log(tilted.counts), drifts, _eigenvalue_bounds(covariances), np.maximum(reaches, 1.0)
    )


def bounded_log_sums(designs: Designs, geometry: Geometry, sizes: Array, points: Array) -> tuple[Array, Array]:
    """[class, fit, query]: ln of the sums at sizes[fit], and the most by which they may be off.

    Every class must have rows.
    """
    rates = 0.5 / sizes**2
    log_sums = geometry.to_means(points)
    errors = np.empty(log_sums.shape)
    distances.bound_log_sums(_tilted_classes(designs, geometry, rates), rates, log_sums, errors)
    return log_sums, errors
