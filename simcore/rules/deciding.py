"""Decisions alone. A filter settles the clear points, and float64 scores settle the rest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simcore.data.designs import Designs, listed_rows
from simcore.kernels.jit import Array
from simcore.rules.interface import decide
from simcore.rules.offsets import with_offsets
from simcore.rules.scoring import Scorer, are_weightings
from simcore.rules.whitened import QueriedDesigns


def _flat_places(by_fit: Array, fits: Array | slice, places: Array) -> Array:
    n_fits, n_points = by_fit.shape[:2]
    return places if n_fits == 1 else places + n_points * np.arange(n_fits)[fits, None]


def points_at(points: Array, fits: Array | slice, places: Array) -> Array:
    """Of points[fit or 1, point, feature], those at places[listed fit, place]. NumPy's own indexing is slower."""
    return points.reshape(-1, points.shape[2]).take(_flat_places(points, fits, places), axis=0)


def put_at(by_fit: Array, fits: Array | slice, places: Array, values: Array) -> None:
    """Set by_fit[fit, point] at places[listed fit, place]."""
    by_fit.put(_flat_places(by_fit, fits, places), values)


class Question(NamedTuple):
    designs: Designs
    metric: str
    values: Array  # [fit, 1]: the size or k
    offsets: Array  # [fit, class]
    points: Array  # [fit or 1, point, feature]

    def part(self, fits: Array, places: Array) -> Question:
        points = points_at(self.points, fits, places)
        return Question(self.designs.take(fits), self.metric, self.values[fits], self.offsets[fits], points)


class RoughDecisions(NamedTuple):
    decisions: Array  # [class, fit, point]
    close: Array  # [fit, point]: where they mean nothing


# From the values and offsets of a `Question`. It gives None where it would not pay.
type Filter = Callable[[QueriedDesigns, Array, Array], RoughDecisions | None]


class Decider(Scorer):
    def filter(self) -> Filter | None:
        return None

    def decide_exactly(self, question: Question) -> Array:
        """[class, fit, point]: what `score` and the offsets decide."""
        designs, metric, values, offsets, points = question
        scores = self.score(designs, metric, values, points)[:, :, 0]
        final = with_offsets(scores, designs.sample.log_priors, offsets)
        del scores  # so that the decisions take their memory, and not fresh pages
        return decide(final)

    def decide(self, question: Question) -> Array:
        """The same, sooner."""
        designs, metric, values, offsets, points = question
        decide_roughly = self.filter()
        rough = None
        if decide_roughly and not are_weightings(designs, metric, values, points):  # those share their distances
            queried = QueriedDesigns(metric, self.geometry(designs, metric), designs, points)
            rough = decide_roughly(queried, values, offsets)
        if rough is None:
            return self.decide_exactly(question)

        decisions, close = rough
        fits = close.any(axis=1).nonzero()[0]
        if len(fits):
            places, _ = listed_rows(close[fits])
            settled = self.decide_exactly(question.part(fits, places))
            for of_class, settled_of_class in zip(decisions, settled, strict=True):
                put_at(of_class, fits, places, settled_of_class)
        return decisions
