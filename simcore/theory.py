"""The paper's formulas. Numbers in brackets are its equations. Arguments broadcast as NumPy arrays do."""

from math import comb
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gamma, gammaln, ndtri

Array = NDArray[Any]


def error_count_variance(class_errors: ArrayLike, class_sizes: ArrayLike, priors: ArrayLike = 0.5) -> Array:
    """(1) The variance of an error counted on a test set. The last axis runs over the classes."""
    errors = np.asarray(class_errors)
    return (np.square(priors) * errors * (1 - errors) / np.asarray(class_sizes)).sum(axis=-1)


def _separation(bayes_error: ArrayLike) -> tuple[Array, Array]:
    """D = μᵀμ for two unit normals, and the factor a."""
    distance = np.square(2 * ndtri(np.asarray(bayes_error)))
    return distance, np.exp(-distance / 8) / np.sqrt(2 * np.pi * distance)


def linear_bias(dim: ArrayLike, n_per_class: ArrayLike, bayes_error: ArrayLike = 0.1) -> Array:
    """(2, 3) How far a finite design set lifts the linear rule's error above the Bayes error, on `ii`."""
    distance, factor = _separation(bayes_error)
    return factor / 2 * ((1 + distance / 4) * np.asarray(dim) - 1) / np.asarray(n_per_class)


def quadratic_bias(dim: ArrayLike, n_per_class: ArrayLike, bayes_error: ArrayLike = 0.1) -> Array:
    """(4, 5) The same for the quadratic rule."""
    (distance, factor), d = _separation(bayes_error), np.asarray(dim)
    return factor / 4 * (d**2 + (1 + distance / 2) * d + distance**2 / 16 - distance / 2 - 1) / np.asarray(n_per_class)


def asymptotic_knn_error(posteriors: ArrayLike, k: int) -> float:
    """(15) The voting kNN error with an infinite sample, from P(class 1 | x) at points drawn from both classes.

    With even k, ties are rejected and the value lies below the Bayes error; with odd k it lies above.
    """
    first = np.asarray(posteriors)
    product, half = first * (1 - first), (k + 1) // 2
    series = sum(comb(2 * i - 2, i - 1) / i * product**i for i in range(1, half + 1))
    return float(np.mean(series + k % 2 * comb(2 * half, half) / 2 * product**half))


def _ball_factor(dim: Array) -> Array:
    return np.exp(2 / dim * gammaln(dim / 2 + 1)) / (dim * np.pi)


def nn_bias_factor(dim: ArrayLike, n: ArrayLike) -> Array:
    """(16, 17) β₁: the 1NN error's bias is this times a term that depends on the distributions alone."""
    d = np.asarray(dim)
    return _ball_factor(d) * gamma(1 + 2 / d) * np.asarray(n) ** (-2 / d)


def two_nn_bias_factor(dim: ArrayLike, n: ArrayLike) -> Array:
    """(18, 19) β₂: the same for 2NN."""
    d = np.asarray(dim)
    return _ball_factor(d) ** 2 * gamma(1 + 4 / d) * (1 + 4 / d) / (1 + 2 / d) * np.asarray(n) ** (-4 / d)
