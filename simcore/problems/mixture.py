"""The user's own Gaussian mixture for each class."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator

from simcore.data.sample import SMALLEST_RANGE
from simcore.errors import InputError
from simcore.options import Options
from simcore.problems.base import BuiltinProblem, Positive
from simcore.problems.population import Component, NormalMixture, Population
from simcore.problems.sampling import Sampling


class MixtureComponent(Options):
    """Features beyond those given have mean 0 and variance 1."""

    weight: Positive = Field(1.0, description="a positive number")
    mean: list[float] = Field([], description="a list of numbers")
    covariance: Positive | list[Positive] | list[list[float]] = Field(
        1.0, description="a variance, a list of variances or a matrix"
    )

    @field_validator("covariance")
    @classmethod
    def _positive_definite(cls, value: Any) -> Any:
        if isinstance(value, list) and value and isinstance(value[0], list):
            square = all(len(row) == len(value) for row in value)
            if not square or not np.allclose(value, np.transpose(value)) or np.linalg.eigvalsh(value)[0] <= 0:
                raise ValueError("the matrix must be square, symmetric and positive definite")
        variances = np.diagonal(value) if np.ndim(value) == 2 else np.array(value)
        if (variances < SMALLEST_RANGE**2).any():
            raise ValueError(f"a variance must be at least {SMALLEST_RANGE**2:g}")
        return value

    @property
    def least_dim(self) -> int:
        return max(len(self.mean), len(self.covariance) if isinstance(self.covariance, list) else 0)

    def component(self, dim: int) -> Component:
        given = np.array(self.covariance) if isinstance(self.covariance, list) else np.full(dim, self.covariance)
        covariance = np.eye(dim)
        covariance[: len(given), : len(given)] = given if given.ndim == 2 else np.diag(given)
        mean = np.pad(np.array(self.mean, np.float64), (0, dim - len(self.mean)))
        return Component(self.weight, mean, np.linalg.cholesky(covariance))


class Mixture(BuiltinProblem):
    """Your own Gaussian mixture for each class."""

    classes: list[Annotated[list[MixtureComponent], Field(min_length=1)]] = Field(
        min_length=2, description="a list of two or more classes, each a list of {weight, mean, covariance}"
    )

    @field_validator("classes", mode="before")
    @classmethod
    def _parse_parts(cls, classes: Any) -> Any:
        if not isinstance(classes, list):
            return classes
        return [
            [
                MixtureComponent.parse(part, f"class {number}") if isinstance(part, dict) else part
                for part in (parts if isinstance(parts, list) else [parts])
            ]
            for number, parts in enumerate(classes, 1)
        ]

    def expected_classes(self) -> int:
        return len(self.classes)

    def check(self, dim: int, sampling: Sampling) -> None:
        least = max(part.least_dim for parts in self.classes for part in parts)
        if dim < least:
            raise InputError(f"its means and covariances have {least} features, but dims holds {dim}")
        super().check(dim, sampling)

    def build(self, dim: int) -> Population:
        return NormalMixture([[part.component(dim) for part in parts] for parts in self.classes], self.class_priors())
