"""The paper's four problems, with Fukunaga's parameters."""

import math

import numpy as np
from pydantic import Field
from scipy.optimize import brentq
from scipy.special import chdtr, chdtrc, ndtr, ndtri

from simcore.problems.base import SyntheticProblem
from simcore.problems.population import Component, NormalMixture, Population

EQUAL_PRIORS = np.array([0.5, 0.5])
LAMBDA_MEANS = [3.86, 3.10, 0.84, 0.84, 1.64, 1.08, 0.26, 0.01]
LAMBDA_VARIANCES = [8.41, 12.06, 0.12, 0.22, 1.49, 1.77, 0.35, 2.73]


def _sphere(dim: int, shift: float = 0.0, variance: float = 1.0) -> Component:
    return Component(1.0, shift * np.eye(1, dim)[0], math.sqrt(variance) * np.eye(dim))


class Adjustable(SyntheticProblem):
    bayes_error: float | None = Field(None, ge=1e-6, le=0.5, description="a number from 0.000001 to 0.5")


class II(Adjustable):
    """Two unit normals, apart along one axis."""

    def build(self, dim: int) -> Population:
        shift = 2.563 if self.bayes_error is None else -2 * ndtri(self.bayes_error)
        return NormalMixture([[_sphere(dim)], [_sphere(dim, shift)]], EQUAL_PRIORS, float(ndtr(-shift / 2)))


class I4I(Adjustable):
    """Two normals with one mean, and variances 1 and 4."""

    def build(self, dim: int) -> Population:
        def error(log_ratio: float) -> float:
            radius = dim * log_ratio / -math.expm1(-log_ratio) if log_ratio else dim
            return float(chdtrc(dim, radius) + chdtr(dim, radius / math.exp(log_ratio))) / 2

        log_ratio = math.log(4) if self.bayes_error is None else 0.0
        if self.bayes_error is not None and self.bayes_error < error(0.0):
            log_ratio = brentq(lambda value: error(value) - self.bayes_error, 0, 100)
        classes = [[_sphere(dim)], [_sphere(dim, variance=math.exp(log_ratio))]]
        return NormalMixture(classes, EQUAL_PRIORS, error(log_ratio))


class ILambda(SyntheticProblem):
    """A unit normal against one with other means and variances."""

    def build(self, dim: int) -> Population:
        other = Component(1.0, np.resize(LAMBDA_MEANS, dim), np.diag(np.sqrt(np.resize(LAMBDA_VARIANCES, dim))))
        return NormalMixture([[_sphere(dim)], [other]], EQUAL_PRIORS)


def _interleaved_error(step: float) -> float:
    """Integrates the lesser of the two class densities along the one axis that matters."""
    axis = np.linspace(-9, 3 * step + 9, 40_001)
    bumps = np.exp(-((axis - step * np.arange(4)[:, None]) ** 2) / 2) / (4 * math.sqrt(2 * math.pi))
    return float(np.trapezoid(np.minimum(bumps[0] + bumps[2], bumps[1] + bumps[3]), axis))


class NN(Adjustable):
    """Four unit normals in a row, of alternating classes."""

    def build(self, dim: int) -> Population:
        step = 3.29 if self.bayes_error is None else 0.0
        if self.bayes_error is not None and self.bayes_error < _interleaved_error(0.0):
            step = brentq(lambda value: _interleaved_error(value) - self.bayes_error, 0, 12)
        classes = [[_sphere(dim, step * place) for place in places] for places in ((0, 2), (1, 3))]
        return NormalMixture(classes, EQUAL_PRIORS, _interleaved_error(step))
