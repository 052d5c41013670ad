"""Class distributions whose posteriors are known."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from simcore.data.sample import from_origin
from simcore.kernels import decisions, whitening
from simcore.kernels.draws import standard_normal
from simcore.kernels.jit import Array
from simcore.rules.interface import Hyperplane

BAYES_STANDARD_ERROR = 2.5e-5


class Population(ABC):
    priors: Array
    has_posteriors = True

    @abstractmethod
    def draw(self, rng: np.random.Generator, label: int, spreads: Array) -> Array:
        """One point of the class for each spread, which multiplies its distance from the centre."""

    @abstractmethod
    def posteriors(self, features: Array) -> Array:
        """[class, point]."""

    @property
    @abstractmethod
    def bayes_error(self) -> float: ...

    def hyperplane_errors(self, plane: Hyperplane) -> Array | None:
        """[class]: the exact errors of a two-class linear rule, where they are known."""
        return None

    def hyperplane_auc(self, plane: Hyperplane) -> float | None:
        return None


class Component(NamedTuple):
    weight: float
    mean: Array
    factor: Array  # the lower Cholesky factor of the covariance


class NormalMixture(Population):
    def __init__(self, classes: list[list[Component]], priors: Array, bayes_error: float | None = None) -> None:
        self.priors = priors
        self._exact = bayes_error
        self.labels = np.array([label for label, parts in enumerate(classes) for _ in parts])
        components = [part for parts in classes for part in parts]
        weights = np.array([part.weight for part in components])
        self.means = np.array([part.mean for part in components])
        self.factors = np.array([part.factor for part in components])
        self.masses = weights / np.bincount(self.labels, weights)[self.labels] * priors[self.labels]
        self.dim = self.means.shape[1]

    @cached_property
    def _whiteners(self) -> Array:
        return np.ascontiguousarray(np.tril(np.linalg.inv(self.factors)).swapaxes(1, 2)[None])

    def draw(self, rng: np.random.Generator, label: int, spreads: Array) -> Array:
        noise = standard_normal(rng, (len(spreads), self.dim))
        if (spreads != 1).any():
            noise *= spreads[:, None]
        candidates = np.flatnonzero(self.labels == label)
        if len(candidates) == 1:
            return self._place(candidates[0], noise)
        parts = candidates[
            np.searchsorted(np.cumsum(self.masses[candidates[:-1]]), rng.random(len(noise)) * self.priors[label])
        ]
        for part in candidates:
            rows = (parts == part).nonzero()[0]
            noise[rows] = self._place(part, noise.take(rows, axis=0))
        return noise

    def _place(self, part: int | np.integer, noise: Array) -> Array:
        return from_origin(noise @ self.factors[part].T, -self.means[part])

    def posteriors(self, features: Array) -> Array:
        lengths = np.empty((len(self.means), 1, len(features)))
        span = np.array([0, 1, 0, len(features)])
        whitening.squared_lengths(features[None], self.means[None], self._whiteners, span, lengths)
        levels = np.log(self.masses) - np.log(np.diagonal(self.factors, axis1=1, axis2=2)).sum(axis=1)
        shares = lengths[:, 0]
        decisions.softmax(levels[:, None] - shares / 2, 1.0, shares)
        return (self.labels == np.arange(len(self.priors))[:, None]) @ shares

    @cached_property
    def bayes_error(self) -> float:
        """Exact where known; otherwise the mean risk over scrambled Sobol points, drawn until it is settled."""
        if self._exact is not None:
            return self._exact
        from scipy.stats import qmc

        engines = [qmc.Sobol(self.dim, bits=52, seed=seed) for seed in range(12)]
        sums, rounds = np.zeros(len(engines)), 0
        # Sobol points are balanced only in powers of two.
        while (
            not rounds
            or rounds & (rounds - 1)
            or sums.std(ddof=1) / rounds > BAYES_STANDARD_ERROR * math.sqrt(len(sums))
        ):
            for i, engine in enumerate(engines):
                noise = ndtri(engine.random(2**14) + 2.0**-54)
                for part, mass in enumerate(self.masses):
                    sums[i] += mass * (1 - self.posteriors(self._place(part, noise)).max(axis=0).mean())
            rounds += 1
        return float(sums.mean() / rounds)

    def _along(self, plane: Hyperplane) -> tuple[Array, Array]:
        """[component]: the mean and the s.d. of the height above the plane."""
        return plane.heights(self.means), np.linalg.norm(plane.normal @ self.factors, axis=1)

    def hyperplane_errors(self, plane: Hyperplane) -> Array:
        heights, spreads = self._along(plane)
        errors = ndtr(np.where(self.labels == 0, -heights, heights) / spreads)
        return np.bincount(self.labels, self.masses * errors) / self.priors

    def hyperplane_auc(self, plane: Hyperplane) -> float:
        heights, spreads = self._along(plane)
        higher = ndtr((heights[:, None] - heights) / np.hypot(spreads[:, None], spreads))
        first, second = (self.masses * (self.labels == label) / self.priors[label] for label in (0, 1))
        return float(first @ higher @ second)
