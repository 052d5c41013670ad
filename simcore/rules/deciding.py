"""Decisions alone. Filters settle the clear points, one after another, and float64 scores settle the rest."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from simcore.data.designs import Designs, listed_rows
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
        """Of some fits, each with its points at places[fit, point]."""
        _, n_points, dim = self.points.shape
        if len(self.points) > 1:
            places = places + n_points * fits[:, None]
        points = self.points.reshape(-1, dim).take(places, axis=0)
        return Question(self.designs.take(fits), self.metric, self.values[fits], self.offsets[fits], points)


class RoughDecisions(NamedTuple):
    decisions: Array  # [class, fit, point]
    close: Array  # [fit, point]: where they mean nothing


# From the values and offsets of a `Question`. It gives None where it would not pay.
type Filter = Callable[[QueriedDesigns, Array, Array], RoughDecisions | None]


class Decider(Scorer):
    def filters(self) -> list[Filter]:
        """The quickest first."""
        return []

    def decide(self, question: Question, filters: Sequence[Filter]) -> Array:
        """[class, fit, point]: what `score` and the offsets decide."""
        designs, metric, values, offsets, points = question
        if filters and not are_weightings(designs, metric, values, points):  # those share their distances
            queried = QueriedDesigns(metric, self.geometry(designs, metric), designs, points)
            for n_tried, decide_roughly in enumerate(filters, start=1):
                if rough := decide_roughly(queried, values, offsets):
                    return self._settle(question, rough, filters[n_tried:])
        scores = self.score(designs, metric, values, points)[:, :, 0]
        return decide(with_offsets(scores, designs.sample.log_priors, offsets))

    def _settle(self, question: Question, rough: RoughDecisions, filters: Sequence[Filter]) -> Array:
        decisions, close = rough
        fits = close.any(axis=1).nonzero()[0]
        if len(fits):
            places, _ = listed_rows(close[fits])
            settled = self.decide(question.part(fits, places), filters)
            flat_places = places + close.shape[1] * fits[:, None]
            for of_class, settled_of_class in zip(decisions, settled, strict=True):
                of_class.put(flat_places, settled_of_class)
        return decisions
