"""Choosing the metric, the size or k, and the offsets, by the least leave-one-out error."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from simcore.data.designs import Designs
from simcore.kernels import decisions
from simcore.kernels.decisions import EQUAL_ERRORS, NO_RUNG, Curve, TriedRungs, Tuning
from simcore.kernels.jit import Array
from simcore.rules.offsets import choose_threshold, offsets_for, search_offsets
from simcore.rules.scoring import Scorer

OCTAVE = 4  # rungs
WIDENINGS = 3  # of a ladder, by an octave each
# Fits leave a batch only if so many can, with so many rows in all. The rest then share nothing with other rules.
SPARED_FRACTION = 0.25
SPARED_ROWS = 400


class Ladder(NamedTuple):
    values: Array  # [fit, rung], ascending
    first: Array  # [fit]: the value for a sample too small to tune
    allowed: Array | None = None  # [fit, rung], if not all are. Such a ladder has no reserve.
    reserve: int = 0  # rungs at each end that are tried only by widening


class Tuner(Scorer):
    @property
    def thresholds(self) -> list[float] | None:
        """The candidates, or None for a free search."""
        return [0.0]

    @property
    def rejects_ties(self) -> bool:
        return False

    @abstractmethod
    def ladder(self, designs: Designs, metric: str) -> Ladder: ...

    def first_candidates(self, designs: Designs) -> Tuning:
        offsets = offsets_for((self.thresholds or [0.0])[0], designs.sample.n_classes)
        values = self.ladder(designs, self.metrics[0]).first.astype(np.float64)
        return Tuning(np.zeros(len(designs), np.int64), values, np.tile(offsets, (len(designs), 1)))

    def tune(self, designs: Designs) -> tuple[Tuning, list[Curve]]:
        """The choices, and each tried metric's curves for the designs that are large enough to tune."""
        fits = designs.tunable
        if len(fits) < len(designs):
            tuning = self.first_candidates(designs)
            if not len(fits):
                return tuning, []
            chosen, curves = self.tune(designs.take(fits))
            tuning.metrics[fits], tuning.values[fits], tuning.offsets[fits] = chosen
            return tuning, curves
        return self._try_metrics(designs.for_leaving_out())

    def _try_metrics(self, designs: Designs) -> tuple[Tuning, list[Curve]]:
        """A later metric must do strictly better, so a fit that has made no error need try no more."""
        n_fits = len(designs)
        tuning = Tuning(np.zeros(n_fits, np.int64), np.zeros(n_fits), np.zeros(designs.counts.shape))
        least_errors = np.full(n_fits, np.inf)
        curves = []
        fits = np.arange(n_fits)
        trying = designs
        for position, metric in enumerate(self.metrics):
            erring = (least_errors > EQUAL_ERRORS / 2).nonzero()[0]
            if not len(erring):
                break
            n_spared = len(fits) - len(erring)
            if n_spared >= max(SPARED_FRACTION * len(fits), SPARED_ROWS / designs.sample.size):
                fits = erring
                trying = designs.take(fits)
            curve = self.curve(trying, metric)
            if len(fits) < n_fits:
                curve = curve.placed_among(fits, n_fits, designs.members.rows.shape[1])
            decisions.choose_if_better(curve, position, least_errors, tuning)
            curves.append(curve)
        return tuning, curves

    def curve(self, designs: Designs, metric: str) -> Curve:
        """Along the ladder, which is widened for the fits at which an end is strictly best."""
        values, _, allowed, reserve = self.ladder(designs, metric)
        n_fits, n_rungs = values.shape
        usual = slice(reserve, n_rungs - reserve)
        # In the span of the rows, refits cost far more than rungs. So all rungs are scored at once, in case of need.
        in_span = self.works_in_span(designs.sample.shape, metric)
        first_scores, regularised = self.score_left_out(designs, metric, values if in_span else values[:, usual])
        curve = Curve.untried(values, designs.sample.n_classes, first_scores.shape[3], regularised)

        fits = np.arange(n_fits)
        first_rungs = np.full(n_fits, reserve)
        chosen = designs
        scores = first_scores[:, :, usual] if in_span else first_scores
        for widenings_left in range(reserve // OCTAVE, -1, -1):
            scores = np.ascontiguousarray(scores)
            errors, offsets = self._best_offsets(chosen, scores)
            if allowed is not None:
                errors = np.where(allowed, errors, np.inf)
            next_rungs = np.empty(len(fits), np.int64)
            decisions.extend_curve(curve, TriedRungs(fits, first_rungs, errors, offsets, scores), OCTAVE, next_rungs)
            if not widenings_left or not len(widened := (next_rungs != NO_RUNG).nonzero()[0]):
                break
            fits = fits[widened]
            first_rungs = next_rungs[widened]
            chosen = chosen.take(widened)
            places = (fits[:, None], first_rungs[:, None] + np.arange(OCTAVE))
            if in_span:
                scores = first_scores[:, *places, : chosen.members.rows.shape[1]]
            else:
                scores, _ = self.score_left_out(chosen, metric, values[places])
        return curve

    def _best_offsets(self, designs: Designs, scores: Array) -> tuple[Array, Array]:
        """errors[fit, rung] and offsets[fit, rung, class]"""
        if self.thresholds is None:
            return search_offsets(designs, scores)
        return choose_threshold(designs, scores, self.thresholds, self.rejects_ties)
