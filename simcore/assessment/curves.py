"""The curves of a table's report."""

from typing import NamedTuple

import numpy as np

from simcore.assessment.analysis import Analysis
from simcore.assessment.intervals import share_among
from simcore.assessment.steps import Step
from simcore.assessment.validation import Validation, fold_seconds
from simcore.data.designs import Designs
from simcore.evaluation.estimators.risk import reject_curve
from simcore.kernels.jit import Array
from simcore.rules.parzen import Parzen

FRACTIONS = (0.125, 0.25, 0.5)
FEWEST_ROWS = 4  # in the average class, for a point on the learning curve
FALSE_POSITIVE_RATES = np.linspace(0, 1, 201)
MOST_BINS = 10
FEWEST_ROWS_PER_BIN = 25


class SizeCurve(NamedTuple):
    metric: str
    sizes: Array
    errors: Array


class Calibration(NamedTuple):
    """Each array runs over bins of about equally many rows."""

    predicted: Array
    observed: Array
    lower: Array
    upper: Array


def _one_roc_curve(scores: Array, is_positive: Array, shares: Array) -> Array:
    _, levels = np.unique(-scores, return_inverse=True)
    true = np.cumsum([0, *np.bincount(levels, shares * is_positive)])
    false = np.cumsum([0, *np.bincount(levels, shares * ~is_positive)])
    return np.interp(FALSE_POSITIVE_RATES, false / false[-1], true / true[-1])


def roc_curve(validation: Validation, label: int) -> Array | None:
    """One class's sensitivity against the rest, at FALSE_POSITIVE_RATES.

    It is the mean of the folds' curves, since the scores of different fits do not compare.
    """
    by_fold = []
    for batch in validation.batches:
        _, scores, probabilities, _ = batch.outputs
        if scores is None:
            return None
        if probabilities is None or len(scores) == 2:
            ranked = scores[label] - np.delete(scores, label, axis=0).max(axis=0)
        else:
            ranked = probabilities[label]
        for fit, tested in enumerate(batch.held.tested):
            is_positive = batch.held.labels[fit, tested] == label
            if is_positive.any() and not is_positive.all():
                by_fold.append(_one_roc_curve(ranked[fit, tested], is_positive, batch.held.shares[fit, tested]))
    return np.mean(by_fold, axis=0) if by_fold else None


def calibration(validation: Validation) -> Calibration | None:
    """Of the positive class's probability; with more than two classes, of the largest one. From the first repeat."""
    if validation.probabilities is None:
        return None
    sample = validation.sample
    probabilities = validation.probabilities[:, 0]
    claimed = np.full(sample.size, sample.positive) if sample.n_classes == 2 else probabilities.argmax(axis=0)
    predicted = probabilities[claimed, np.arange(sample.size)]
    came_true = claimed == sample.labels
    n_bins = int(np.clip(sample.size // FEWEST_ROWS_PER_BIN, 2, MOST_BINS))
    bins = np.searchsorted(np.quantile(predicted, np.arange(1, n_bins) / n_bins), predicted)
    points = []
    for number in np.unique(bins):
        shares = sample.row_shares * (bins == number)
        shares /= shares.sum()
        points.append((predicted @ shares, *share_among(sample, came_true, shares, rows=1 / (shares @ shares))))
    return Calibration(*np.array(points).T)


def rejecting(validation: Validation) -> tuple[Array, Array, Array] | None:
    """The share of rows rejected, and the error left: as the classifier expects it, and as counted."""
    if validation.probabilities is None:
        return None
    risks = 1 - validation.probabilities.max(axis=0).mean(axis=0)
    return reject_curve(risks, validation.row_errors, validation.sample.row_shares)


class Refits:
    """The curves that need more fits, under the splits that are to be trusted. Run its `steps` first."""

    def __init__(self, analysis: Analysis) -> None:
        best = analysis.validations[analysis.best]
        self.smaller = [
            Validation(
                best.rule, best.resamples, best.repeats, fraction * best.fraction, folds=best.folds, shape=best.shape
            )
            for fraction in FRACTIONS
            if fraction * best.design_rows >= FEWEST_ROWS * best.sample.n_classes
        ]
        self.learning = [*self.smaller, best]
        self.parzen = analysis.validations.get("parzen")
        if self.parzen is not None and not isinstance(self.parzen.rule, Parzen):  # its features differ from fit to fit
            self.parzen = None
        self.size_curves: list[SizeCurve] = []

    def _along_sizes(self) -> None:
        assert self.parzen is not None and isinstance(self.parzen.rule, Parzen)
        rule = self.parzen.rule
        sample = self.parzen.sample.part(self.parzen.resamples.thinned(self.parzen.fraction))
        designs = Designs(sample)
        if not (rule.tunes and len(designs.tunable)):
            return
        for metric in rule.metrics:
            curve = rule.curve(designs, metric)
            tried = np.isfinite(curve.errors[0])
            self.size_curves.append(SizeCurve(metric, curve.values[0, tried], curve.errors[0, tried]))

    def steps(self) -> list[Step]:
        steps = [step for validation in self.smaller for step in validation.steps()]
        if self.parzen is not None:
            seconds = fold_seconds(self.parzen.rule, self.parzen.shape, self.parzen.fraction)
            steps.append(Step(self._along_sizes, seconds))
        return steps
