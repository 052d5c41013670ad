"""What the Parzen and kNN classifiers share: a fit is a design set with its tuning values."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from simcore.data.designs import Designs
from simcore.data.sample import Shape, from_origin
from simcore.errors import InputError
from simcore.kernels import decisions
from simcore.kernels.decisions import Curve, Tuning
from simcore.kernels.jit import Array
from simcore.rules import nanoseconds as ns
from simcore.rules.deciding import Decider, Question
from simcore.rules.interface import Fits, LeftOutScores, Rule, softmax
from simcore.rules.metric_costs import MetricCost
from simcore.rules.offsets import with_offsets
from simcore.rules.parts import in_fit_order, part_of
from simcore.rules.tuning import Ladder, Tuner

ROUND_ROWS = 50  # for the cost model: up to so many rows a class, more of them prolong the search for offsets
Auto = Literal["auto"]
type Candidates[T] = Annotated[list[T], Field(min_length=1)]


def candidates(option: Any) -> list[Any] | None:
    """An option's candidates, or None if it is "auto"."""
    return None if option == "auto" else option if isinstance(option, list) else [option]


class TunedRule(Tuner, Decider):
    value_name: ClassVar[str]  # the option that runs along the ladder
    tempered: ClassVar[bool] = False  # whether tuning that option also sets a temperature
    has_offsets: ClassVar[bool] = False

    @cached_property
    def sweep(self) -> list[float]:
        """The sizes or ks of all the rules that `join_sweep` has joined it with."""
        return []

    @cached_property
    def values(self) -> list[float] | None:
        return candidates(getattr(self, self.value_name))

    @cached_property
    def tunes_value(self) -> bool:
        return self.values is None or len(self.values) > 1

    @property
    def tunes_threshold(self) -> bool:
        return self.thresholds is None or len(self.thresholds) > 1

    @cached_property
    def tunes(self) -> bool:
        return self.tunes_value or self.tunes_threshold or len(self.metrics) > 1

    def check(self, n_classes: int) -> None:
        if n_classes > 2 and any(self.thresholds or []):
            raise InputError(f'with {n_classes} classes, threshold must be 0 or "auto"')

    @abstractmethod
    def automatic_ladder(self, designs: Designs, has_units: bool) -> Ladder:
        """For distances in the features' own units, or else in standard deviations."""

    def ladder(self, designs: Designs, metric: str) -> Ladder:
        if self.values is None:
            has_units = metric == "euclidean"
            return designs.remember(
                ("ladder", type(self), has_units), lambda: self.automatic_ladder(designs, has_units)
            )
        values = np.array([sorted(set(self.values))], np.float64).repeat(len(designs), axis=0)
        return Ladder(values, np.full(len(designs), self.values[0]))

    def fit(self, designs: Designs) -> TunedFits:
        tuning, curves = self.tune(designs) if self.tunes else (self.first_candidates(designs), [])
        return TunedFits(self, designs, tuning, curves)

    @property
    def can_freeze(self) -> bool:
        return True

    def refit(self, whole: TunedFits, designs: Designs) -> TunedFits:  # type: ignore[override]
        """New means and covariances, at the whole sample's tuning values and temperature."""
        tuning = Tuning(*(values[:1].repeat(len(designs), axis=0) for values in whole.tuning))
        return TunedFits(self, designs, tuning, [], parent=whole)

    def part_of(self, joint: TunedFits, numbers: slice, designs: Designs) -> TunedFits:  # type: ignore[override]
        return joint.part(numbers, designs)

    def left_out_scores(self, whole: TunedFits, designs: Designs) -> LeftOutScores:  # type: ignore[override]
        return whole.left_out

    @abstractmethod
    def n_rungs(self, cost: MetricCost) -> float:
        """For the cost model: how many sizes or ks tuning tries."""

    @abstractmethod
    def weighting_nanoseconds(self, shape: Shape, queries: float) -> float:
        """For the cost model: one resample's scores from Euclidean distances that it shares with others."""

    def scoring_calls(self, shape: Shape) -> float:
        return shape.n_classes if self.has_offsets else 1

    def _tuning_nanoseconds(self, cost: MetricCost) -> float:
        rows, _, n_classes = cost.shape[:3]
        per_score = ns.RUNG_SCORE
        if self.thresholds is None:
            per_score += ns.MOVE / 4 if n_classes == 2 else ns.MOVE + ns.ROUND * min(rows, ROUND_ROWS * n_classes)
        choosing = rows * self.n_rungs(cost) * n_classes * per_score
        return cost.estimating + self.left_out_nanoseconds(cost, tuning=True) + choosing

    def _tuning_seconds(self, shape: Shape, tuning: bool) -> float:
        return len(self.metrics) * self._usual_seconds(shape, self._tuning_nanoseconds) if tuning and self.tunes else 0

    def seconds(self, shape: Shape, queries: float, tuning: bool) -> float:
        return self._tuning_seconds(shape, tuning) + super().seconds(shape, queries, tuning)

    def batch_seconds(self, shape: Shape, tuning: bool) -> float:
        scoring = super().batch_seconds(shape, tuning)
        return scoring + (len(self.metrics) * (scoring + 1e-9 * ns.CURVE) if tuning and self.tunes else 0.0)

    def shares_distances(self, shape: Shape) -> bool:
        """For the cost model: whether resamples are scored as weightings of one set of distances."""
        return self.metrics == ["euclidean"]

    def same_points_seconds(self, shape: Shape, fits: float, queries: float, tuning: bool) -> float:
        if not self.shares_distances(shape) or fits <= 2 or (tuning and self.tunes):
            return super().same_points_seconds(shape, fits, queries, tuning)
        distances = self.seconds(shape._replace(rows=queries), queries, tuning=False)
        return distances + 1e-9 * fits * (ns.FEATURE * shape.dim + self.weighting_nanoseconds(shape, queries))

    def _swept[T](self, designs: Designs, key: Hashable, compute: Callable[[Array], T]) -> tuple[T, slice]:
        family = (type(self), self.model_dump_json(exclude={self.value_name}), tuple(self.sweep), key)
        rung = self.sweep.index((self.values or [])[0])
        ladder = np.tile(np.array(self.sweep, np.float64), (len(designs), 1))
        return designs.remember(family, lambda: compute(ladder)), slice(rung, rung + 1)

    def score(self, designs: Designs, metric: str, values: Array, points: Array) -> Array:
        score = super().score
        if not self.sweep:
            return score(designs, metric, values, points)
        key = (metric, points.shape, hashlib.sha1(np.ascontiguousarray(points).data).digest())
        scores, rung = self._swept(designs, key, lambda ladder: score(designs, metric, ladder, points))
        return scores[:, :, rung]

    def score_left_out(self, designs: Designs, metric: str, values: Array) -> tuple[Array, Array]:
        score = super().score_left_out
        if not self.sweep:
            return score(designs, metric, values)
        (scores, regularised), rung = self._swept(designs, metric, lambda ladder: score(designs, metric, ladder))
        return scores[:, :, rung], regularised


def join_sweep(rules: Iterable[Rule]) -> None:
    """Let those of the rules that differ only in one fixed size or k compute their distances together."""
    families: dict[tuple[type, str], list[TunedRule]] = {}
    for rule in rules:
        if isinstance(rule, TunedRule) and not rule.tunes_value:
            families.setdefault((type(rule), rule.model_dump_json(exclude={rule.value_name})), []).append(rule)
    for family in families.values():
        values = {value for rule in family for value in rule.values or []}
        for rule in family:
            rule.sweep[:] = sorted(values) if len(values) > 1 else []


class MetricPart(NamedTuple):
    """Those fits of a batch that chose one metric."""

    metric: str
    fits: Array  # their numbers
    designs: Designs
    values: Array  # [fit, 1]


class TunedFits(Fits):
    """With a `parent`, these are refits at its tuning values."""

    def __init__(
        self, rule: TunedRule, designs: Designs, tuning: Tuning, curves: list[Curve], parent: TunedFits | None = None
    ) -> None:
        self.rule = rule
        self.designs = designs
        self.tuning = tuning
        self.curves = curves
        self.rejects_ties = rule.rejects_ties
        self._parent = parent

    @cached_property
    def _parts(self) -> list[MetricPart]:
        parts = []
        for position, metric in enumerate(self.rule.metrics):
            fits = (self.tuning.metrics == position).nonzero()[0]
            if len(fits):
                parts.append(MetricPart(metric, fits, self.designs.take(fits), self.tuning.values[fits, None]))
        return parts

    def part(self, fits: slice, designs: Designs) -> TunedFits:
        """A run of these fits, with their design sets."""
        tuned = slice(*self.designs.tunable.searchsorted((fits.start, fits.stop)).tolist())
        curves = [curve.of_fits(tuned) for curve in self.curves if tuned.start < tuned.stop]
        part = TunedFits(self.rule, designs, Tuning(*(values[fits] for values in self.tuning)), curves)
        part._is_regularised = self._is_regularised[fits]
        return part

    @property
    def metric(self) -> str:
        return self.rule.metrics[self.tuning.metrics[0]]

    def scores(self, features: Array) -> Array:
        sample = self.designs.sample
        points = from_origin(features, sample.origin)
        offsets = self.tuning.offsets
        final = np.empty((sample.n_classes, len(offsets), points.shape[1]))
        for metric, fits, designs, values in self._parts:
            scores = self.rule.score(designs, metric, values, part_of(points, fits))
            decisions.add_offsets(np.ascontiguousarray(scores[:, :, 0]), offsets, sample.log_priors, fits, final)
        return final

    def decisions(self, features: Array) -> Array:
        points = from_origin(features, self.designs.sample.origin)
        rule = self.rule
        decide_part = rule.decide_exactly if rule.sweep else rule.decide  # a sweep shares its float64 distances
        by_part = []
        for metric, fits, designs, values in self._parts:
            question = Question(designs, metric, values, self.tuning.offsets[fits], part_of(points, fits))
            by_part.append(decide_part(question))
        return in_fit_order(by_part, [part.fits for part in self._parts])

    def _tuning_scores(self, fit: int, place: int, n_members: int) -> Array:
        """[class, member]: the leave-one-out scores that a fit was chosen by. `place` counts only tunable fits."""
        scores = self.curves[self.tuning.metrics[fit]].best_scores[:, place, :n_members]
        return with_offsets(scores, self.designs.sample.log_priors, self.tuning.offsets[fit])

    @cached_property
    def left_out(self) -> LeftOutScores:
        """Of a single fit: each design row's scores without its group, at fixed tuning values."""
        if self.curves:
            scores = self._tuning_scores(0, 0, self.designs.members.rows.shape[1])
            return LeftOutScores(scores[:, None], int(self.curves[self.tuning.metrics[0]].regularised[0]))
        scores, regularised = self.rule.score_left_out(self.designs, self.metric, self.tuning.values[:, None])
        final = with_offsets(scores[:, :, 0], self.designs.sample.log_priors, self.tuning.offsets)
        return LeftOutScores(final, int(regularised[0]))

    @cached_property
    def temperatures(self) -> Array:
        """[fit]"""
        if self._parent is not None:
            return self._parent.temperatures[:1].repeat(len(self.designs))
        temperatures = np.ones(len(self.designs))
        if not (self.rule.tempered and self.rule.tunes_value and self.curves):
            return temperatures
        members = self.designs.members
        labels = members.labels.astype(np.float64)
        width = min(labels.shape[1], self.curves[0].best_scores.shape[2])  # beyond either there is only padding
        for place, fit in enumerate(self.designs.tunable.tolist()):
            scores = self._tuning_scores(fit, place, width)
            temperatures[fit] = decisions.best_temperature(scores, labels[fit], members.shares[fit])
        return temperatures

    def probabilities(self, scores: Array) -> Array:
        temperatures = self.temperatures.tolist()
        if len(set(temperatures)) == 1:
            return softmax(scores, temperatures[0])
        by_fit = [softmax(scores[:, fit], temperature) for fit, temperature in enumerate(temperatures)]
        return np.stack(by_fit, axis=1)

    @cached_property
    def _is_regularised(self) -> Array:
        """[fit]"""
        found = np.empty(len(self.designs), bool)
        for metric, fits, designs, _ in self._parts:
            found[fits] = self.rule.geometry(designs, metric).regularised
        return found

    def regularised(self) -> int:
        return int(np.count_nonzero(self._is_regularised))

    def calibration(self, n_classes: int) -> dict[str, Any]:
        return {"offsets": self.tuning.offsets[0], "temperature": float(self.temperatures[0])}

    def tuned(self) -> dict[str, Any]:
        value = self.tuning.values[0]
        offsets = self.tuning.offsets[0]
        chosen = {
            "metric": self.metric,
            self.rule.value_name: int(value) if self.rule.value_name == "k" else float(value),
        }
        if self.rule.has_offsets and len(offsets) == 2:
            chosen["threshold"] = float(offsets[0] - offsets[1])
        return chosen
