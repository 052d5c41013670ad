"""Each kernel's definition in plain NumPy, for one fit. Those of the threshold search are in `tuning`."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp

from naive import rules


def squared_distances(points, groups, queries, fit):
    """[query, row], infinite for a left-out group; and each query's scale, which they do not include."""
    gaps = points - queries.points[fit][:, None]
    terms = gaps**2 * (queries.feature_scales[fit][:, None] if queries.feature_scales.size else 1)
    distances = terms.sum(axis=2)
    if queries.gains.size:
        axes = queries.axes if queries.axes.size else queries.points
        distances += np.einsum("qrd,qd->qr", gaps, queries.gains[fit] * axes[fit]) ** 2
    if not queries.left_out.size:
        return distances, 1.0
    left_out, scales = queries.left_out[fit].T
    return np.where(groups == left_out[:, None], np.inf, distances), scales[:, None]


def log_kernel_sums(distances, weights, smooth, power, factor, size):
    exponents = (factor * distances / size**2) ** power
    with np.errstate(divide="ignore"):
        terms = -exponents if smooth else np.log(exponents <= 1)
        return logsumexp(terms + np.log(weights), axis=1)


def shell(distances, k):
    """For one query: the radius, the inner radius, the inner weight and the weight."""
    radius = np.sort(distances)[min(k, len(distances)) - 1]
    nearer = distances[distances < radius * (1 - 2e-9)]
    return radius, nearer.max(initial=0), len(nearer), np.sum(distances <= radius * (1 + 2e-9))


def moments(rows):
    centred = rows - rows.mean(axis=0)
    return rows.mean(axis=0), centred.T @ centred


def varying_features(rows, groups, n_groups):
    varies = np.ptp(rows, axis=0) > 0
    sole_source = [(varies != (np.ptp(rows[groups != group], axis=0) > 0)).any() for group in range(n_groups)]
    return varies, sole_source


def used_covariance(covariance, variances, shrinkage):
    """The matrix that is factored, and whether it was regularised."""
    shrunk = (1 - shrinkage) * covariance + shrinkage * np.diag(variances)
    if rules.is_singular(shrunk):
        return 0.9 * shrunk + 0.1 * np.diag(variances), True
    return shrunk, False


def squared_lengths(points, centres, maps):
    """[class, point]"""
    return [(((points - centre) @ matrix) ** 2).sum(axis=1) for centre, matrix in zip(centres, maps, strict=True)]


def left_out_lengths(X, y, row, metric):
    """[class]: the row's squared distances to the means without it, plus the changes in the log determinants."""
    n_classes = y.max() + 1
    rest = np.arange(len(y)) != row
    before, _ = rules.metric_matrices(X, y, n_classes, metric)
    after, _ = rules.metric_matrices(X[rest], y[rest], n_classes, metric)
    lengths = [rules.squared(X[row] - X[rest & (y == c)].mean(axis=0), after[c])[0] for c in range(n_classes)]
    return [lengths[c] + rules.log_det(after[c]) - rules.log_det(before[c]) for c in range(n_classes)]


def best_temperature(scores, labels, weights):
    def loss(log_temperature):
        return -weights @ log_softmax(scores / np.exp(log_temperature), axis=0)[labels, np.arange(len(labels))]

    return np.exp(minimize_scalar(loss, bounds=np.log([1e-3, 1e3]), method="bounded", options={"xatol": 1e-9}).x)
