"""The user's own Gaussian mixture for each class."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from simcore.errors import InputError
from simcore.options import Options
from simcore.problems.base import SyntheticProblem
from simcore.problems.population import Component, NormalMixture, Population

Positive = Annotated[float, Field(gt=0)]


class Normal(Options):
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


class Mixture(SyntheticProblem):
    """Your own Gaussian mixture for each class."""

    classes: list[Annotated[list[Normal], Field(min_length=1)]] = Field(
        min_length=2, description="a list of two or more classes, each a list of {weight, mean, covariance}"
    )
    priors: list[Positive] | None = Field(None, description="a positive number for each class")

    @field_validator("classes", mode="before")
    @classmethod
    def _parse_parts(cls, classes: Any) -> Any:
        if not isinstance(classes, list):
            return classes
        return [
            [
                Normal.parse(part, f"class {number}") if isinstance(part, dict) else part
                for part in (own if isinstance(own, list) else [own])
            ]
            for number, own in enumerate(classes, 1)
        ]

    @model_validator(mode="after")
    def _priors_fit(self) -> Self:
        if self.priors is not None and (len(self.priors) != len(self.classes) or abs(sum(self.priors) - 1) > 0.011):
            raise ValueError(f"priors must be {len(self.classes)} numbers that sum to 1")
        return self

    def n_classes(self, dim: int) -> int:
        return len(self.classes)

    def check(self, dim: int, n_per_class: int) -> None:
        if dim < (least := max(part.least_dim for own in self.classes for part in own)):
            raise InputError(f"its means and covariances have {least} features, but dims holds {dim}")

    def build(self, dim: int) -> Population:
        priors = np.array(self.priors or [1.0] * len(self.classes))
        return NormalMixture([[part.component(dim) for part in own] for own in self.classes], priors / priors.sum())
