"""The true value of a measure: that of the whole sample's fit on fresh points."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from simcore.evaluation.measures.auc import Auc
from simcore.evaluation.measures.base import Measure, Targets
from simcore.evaluation.measures.rates import Error
from simcore.kernels.jit import Array
from simcore.problems.population import Population
from simcore.rules.interface import Fits, Hyperplane, Needs, Outputs

BLOCKS = 10  # of the test points, whose spread gives a standard error


class Truth(NamedTuple):
    value: float
    standard_error: float


def exact_truth(population: Population, plane: Hyperplane, measure: Measure, positive: int) -> Truth | None:
    """For a two-class linear rule, where there is a formula."""
    if isinstance(measure, Auc):
        value = population.hyperplane_auc(plane)
        return None if value is None else Truth(value, 0.0)
    if measure.needs_for(Needs.PROBABILITIES, 2) > Needs.DECISIONS:
        return None
    errors = population.hyperplane_errors(plane)
    if errors is None:
        return None
    # The four cells of the confusion matrix, as four weighted points.
    labels = np.array([0, 0, 1, 1])
    decisions = np.array([[[1.0, 0, 0, 1]], [[0, 1, 1, 0]]])
    shares = population.priors[labels] * [1 - errors[0], errors[0], 1 - errors[1], errors[1]]
    return Truth(float(measure.of_fits(Outputs(decisions), Targets(labels, shares, positive))[0]), 0.0)


class FreshPoints(ABC):
    """Test points of each class. Where the `population` has posteriors they replace the labels, which is less noisy."""

    def __init__(self, counts: Array, priors: Array, positive: int, population: Population | None) -> None:
        self.counts = counts
        self.labels = np.arange(len(counts)).repeat(counts)
        self._class_slices = [slice(*ends) for ends in pairwise([0, *counts.cumsum().tolist()])]
        self.priors = priors
        self.positive = positive
        self.population = population if population is not None and population.has_posteriors else None

    @abstractmethod
    def outputs(self, fits: Fits, needs: Needs) -> Outputs:
        """One fit's, at all the points."""

    @abstractmethod
    def telling_features(self) -> Array:
        """[point, feature]: as much of the points as their posteriors depend on."""

    @cached_property
    def posteriors(self) -> Array:
        """[class, point]"""
        assert self.population is not None
        return self.population.posteriors(self.telling_features())

    @cached_property
    def largest_posteriors(self) -> Array:
        return self.posteriors.max(axis=0)

    def _stratified_mean(self, values: Array) -> Truth:
        mean = variance = 0.0
        for prior, of_class in zip(self.priors.tolist(), self._class_slices, strict=True):
            class_values = values[of_class]
            count = len(class_values)
            class_mean = float(class_values.sum()) / count
            deviations = class_values - class_mean
            mean += prior * class_mean
            variance += prior**2 * float(deviations @ deviations) / (count * max(count - 1, 1))
        return Truth(mean, math.sqrt(variance))

    def _error(self, outputs: Outputs, measure: Error) -> Truth:
        """With posteriors: the Bayes error plus the rule's mean regret, which is far less noisy than a count."""
        if self.population is None:
            return self._stratified_mean(measure.of_rows(outputs, self.labels)[0])
        decisions = outputs.decisions[:, 0]
        right = np.einsum("cq,cq->q", decisions, self.posteriors)
        if outputs.rejects_ties:
            right[decisions.max(axis=0) < 1] = 1.0
        regret = self._stratified_mean(self.largest_posteriors - right)
        return Truth(self.population.bayes_error + regret.value, regret.standard_error)

    def _on_blocks(self, outputs: Outputs, measure: Measure, points: Array) -> Array:
        """[block]: the measure on points[block, place]."""
        shares = (self.priors / self.counts)[self.labels[points]]
        labels = self.labels[points]
        if self.population is not None:  # every point with every label, weighted by its posterior
            shares = np.hstack([shares * posteriors[points] for posteriors in self.posteriors])
            labels = np.arange(len(self.priors)).repeat(points.shape[1])
            points = np.tile(points, len(self.priors))
        targets = Targets(labels, shares / shares.sum(axis=1, keepdims=True), self.positive)
        return measure.of_fits(outputs.select((0, points)), targets)

    def truth(self, outputs: Outputs, measure: Measure) -> Truth:
        """From one fit's outputs at all the points."""
        if isinstance(measure, Error):
            return self._error(outputs, measure)
        points = np.arange(len(self.labels))
        value = self._on_blocks(outputs, measure, points[None])[0]
        n_blocks = min(BLOCKS, self.counts.min())
        if n_blocks < 2:
            return Truth(float(value), math.nan)
        interleaved = points[: len(points) - len(points) % n_blocks].reshape(-1, n_blocks).T
        by_block = self._on_blocks(outputs, measure, interleaved)
        return Truth(float(value), float(by_block.std(ddof=1) / math.sqrt(n_blocks)))


class DrawnPoints(FreshPoints):
    def __init__(
        self, by_class: list[Array], priors: Array, positive: int, population: Population | None = None
    ) -> None:
        super().__init__(np.array(list(map(len, by_class))), priors, positive, population)
        self.features = np.vstack(by_class)

    def outputs(self, fits: Fits, needs: Needs) -> Outputs:
        return fits.predict(self.features[None], needs)

    def telling_features(self) -> Array:
        return self.features
