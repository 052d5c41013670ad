"""Decisions alone. A filter settles the clear points, and float64 scores settle the rest."""

from typing import NamedTuple

from simcore.data.designs import Designs, at_rows, listed_rows
from simcore.kernels.jit import Array
from simcore.rules.interface import decide
from simcore.rules.offsets import with_offsets
from simcore.rules.scoring import Scorer, are_weightings
from simcore.rules.whitened import QueriedDesigns


class Question(NamedTuple):
    designs: Designs
    metric: str
    values: Array  # [fit, 1]: the size or k
    offsets: Array  # [fit, class]
    points: Array  # [fit or 1, point, feature]

    def part(self, fits: Array, places: Array) -> Question:
        points = at_rows(self.points, places, fits)
        return Question(self.designs.take(fits), self.metric, self.values[fits], self.offsets[fits], points)


class RoughDecisions(NamedTuple):
    decisions: Array  # [class, fit, point]
    close: Array  # [fit, point]: where they mean nothing


class Decider(Scorer):
    def decide_roughly(self, queried: QueriedDesigns, values: Array, offsets: Array) -> RoughDecisions | None:
        """By a filter, at the values and offsets of a `Question`; or None where none would pay."""
        return None

    def decide_exactly(self, question: Question) -> Array:
        """[class, fit, point]: what `score` and the offsets decide."""
        designs, metric, values, offsets, points = question
        scores = self.score(designs, metric, values, points)[:, :, 0]
        scores = with_offsets(scores, designs.sample.log_priors, offsets)
        return decide(scores)

    def decide(self, question: Question) -> Array:
        """The same, sooner."""
        designs, metric, values, offsets, points = question
        rough = None
        if not are_weightings(designs, metric, values, points):  # those share their distances
            queried = QueriedDesigns(metric, self.geometry(designs, metric), designs, points)
            rough = self.decide_roughly(queried, values, offsets)
        if rough is None:
            return self.decide_exactly(question)

        decisions, close = rough
        fits = close.any(axis=1).nonzero()[0]
        if len(fits):
            places, _ = listed_rows(close[fits])
            decisions[:, fits[:, None], places] = self.decide_exactly(question.part(fits, places))
        return decisions
