"""Densities from the volume out to each class's k-th neighbour.

Results are ln of prior × density, as [class, design, rung, query]. ks is [fit, rung].
"""

import math
from functools import lru_cache

import numpy as np
from scipy.special import gammaln

from simcore.kernels import decisions
from simcore.kernels.jit import Array
from simcore.rules import searching
from simcore.rules.geometry import Geometry
from simcore.rules.ties import is_local, log_size_corrections
from simcore.rules.whitened import LocalMetric, QueriedDesigns


def log_unit_ball(dims: Array) -> Array:
    return dims / 2 * math.log(math.pi) - gammaln(dims / 2 + 1)


@lru_cache(maxsize=64)
def _log_unit_balls(most_dims: int) -> Array:
    """[dims]"""
    return log_unit_ball(np.arange(most_dims + 1))


def _log_masses(queried: QueriedDesigns, ks: Array) -> Array:
    """[class, design, rung, query or 1]: ln of P_c (k − 1) / N_c. In a class of fewer rows, k is their number."""
    sizes = queried.class_sizes[:, :, None]
    inside = np.maximum(np.minimum(ks[:, :, None], sizes) - 1, 0)
    return np.log(inside / np.maximum(sizes, 1)) + queried.log_priors[:, :, None]


def _log_unit_volumes(geometry: Geometry, metric: LocalMetric) -> Array:
    """[class or 1, fit, query or 1]: ln of the volume of the metric's ellipsoid of radius 1."""
    log_dets = metric.log_dets + metric.adaptation
    by_class = log_dets.reshape(-1, len(geometry.dims), log_dets.shape[1])
    return _log_unit_balls(geometry.sample.dim).take(geometry.dims) + by_class / 2


def _to_log_densities(queried: QueriedDesigns, ks: Array, log_unit_volumes: Array, radii: Array) -> None:
    sizes, log_priors = map(np.ascontiguousarray, (queried.class_sizes, queried.log_priors))
    balls = decisions.Balls(np.ascontiguousarray(ks), queried.geometry.dims, sizes, log_priors, log_unit_volumes)
    decisions.log_densities(balls, radii)


def log_densities(queried: QueriedDesigns, ks: Array) -> Array:
    """For a sample without ties."""
    geometry = queried.geometry
    scores = queried.empty_scores(ks.shape[1])
    log_unit_volumes = []
    for label in range(len(scores)):
        whitened = queried.whitened(label)
        scores[label] = searching.radii(whitened, ks)
        if geometry.per_class or label == 0:
            log_unit_volumes.append(_log_unit_volumes(geometry, whitened.metric))
    _to_log_densities(queried, ks, np.concatenate(log_unit_volumes), scores)
    return scores


def log_densities_at_unit_radius(queried: QueriedDesigns, ks: Array, metric: LocalMetric) -> Array:
    """[class, design, query or 1], for ks[fit, 1]. The metric is one for all classes, or has [class × fit] fits."""
    log_unit_volumes = _log_unit_volumes(queried.geometry, metric)
    scores = np.ones((*queried.class_sizes.shape[:2], 1, log_unit_volumes.shape[2]))
    _to_log_densities(queried, ks, log_unit_volumes, scores)
    return scores[:, :, 0]


@np.errstate(divide="ignore", invalid="ignore")
def log_densities_with_ties(queried: QueriedDesigns, ks: Array) -> Array:
    """Tied rows are spread evenly through the volume between them and the nearer rows.

    So one more row at the query brings its class's k-th neighbour no further. Were all the rows of a closed ball
    counted, losing a row could raise a density, and a tuned threshold could tell which class had lost it.
    An atom is a query at which some class has k rows. There the densities are the classes' fractions at that point.
    """
    sample = queried.geometry.sample
    sizes = queried.class_sizes
    dims = queried.geometry.dims
    half_dims = dims[:, :, None] / 2
    log_masses = _log_masses(queried, ks)
    scores = queried.empty_scores(ks.shape[1])
    at_query = queried.empty_scores(1)
    atoms = np.zeros(scores.shape[1:], bool)
    unknown = np.zeros(scores.shape[1:], bool)
    ks_from_one = np.column_stack([np.ones(len(ks)), ks])  # the first neighbours tell what lies at the query itself
    for label in range(sample.n_classes):
        whitened = queried.whitened(label)
        shells = searching.shells(whitened, ks_from_one)
        at_query[label] = np.where(shells.radius[:, :1] == 0, shells.weight[:, :1], 0.0)
        radius, inner_radius, inner_weight, weight = (array[:, 1:] for array in shells)
        part_of_shell = (np.minimum(ks[:, :, None], weight) - inner_weight) / (weight - inner_weight)
        part_of_ball = part_of_shell + (1 - part_of_shell) * (inner_radius / radius) ** half_dims
        log_unit_volumes = _log_unit_volumes(queried.geometry, whitened.metric)[0, :, None]
        log_volumes = half_dims * np.log(radius) + np.log(part_of_ball) + log_unit_volumes
        scores[label] = np.where(weight > 1, log_masses[label] - log_volumes, -np.inf)
        atoms |= (radius == 0) & (weight > 1)
        unknown |= np.isnan(radius)
    log_fractions = np.log(at_query / np.maximum(sizes[:, :, None], 1))
    scores = np.where(atoms, log_fractions + queried.log_priors[:, :, None], scores)
    scores += log_size_corrections(sample, sizes) * (~atoms | is_local(at_query.sum(axis=0), sizes))
    scores[:, unknown] = np.nan
    return scores
