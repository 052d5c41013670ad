"""Parzen's sums under the class metric, bounded without a look at any row. See `kernels.distances.moment_bounds`."""

import numpy as np

from simcore.data.designs import Designs
from simcore.kernels import distances
from simcore.kernels.jit import Array
from simcore.rules.geometry import Geometry


def _tilted_classes(designs: Designs, geometry: Geometry, rates: Array) -> distances.TiltedClasses:
    sample = designs.sample
    to_means = geometry.to_means(designs.points)
    lengths = np.hstack([to_means[label, :, sample.rows_of(label)] for label in range(sample.n_classes)])
    lengths *= designs.weights > 0
    tilted = designs.reweighted(slice(None), designs.weights * np.exp(-rates[:, None] * lengths))
    means, scatter = tilted.moments(full=True)
    whiteners = geometry.whiteners
    drifts = np.linalg.norm((means - geometry.means)[:, :, None] @ whiteners, axis=(2, 3))
    variances = np.linalg.eigvalsh(whiteners.swapaxes(2, 3) @ scatter @ whiteners)[:, :, -1] / tilted.counts
    reaches = np.sqrt(np.maximum.reduceat(lengths, sample.bounds[:-1], axis=1)) + drifts
    return distances.TiltedClasses(np.log(tilted.counts), drifts, variances, np.maximum(reaches, 1.0))


def bounded_log_sums(designs: Designs, geometry: Geometry, sizes: Array, points: Array) -> tuple[Array, Array]:
    """[class, fit, query]: ln of the sums at sizes[fit], and the most by which they may be off.

    Every class must have rows, and the kernel must be wide enough that not all their tilted weights underflow.
    """
    rates = 0.5 / sizes**2
    log_sums = geometry.to_means(points)
    errors = np.empty(log_sums.shape)
    distances.bound_log_sums(_tilted_classes(designs, geometry, rates), rates, log_sums, errors)
    return log_sums, errors
