"""Any scikit-learn classifier as a rule, through plain refits."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from simcore.data.designs import Designs
from simcore.data.sample import Sample, Shape
from simcore.errors import MACHINE_ERRORS, InputError
from simcore.kernels.jit import Array
from simcore.rules.cloning import fresh_clone
from simcore.rules.interface import Fits, Needs, Outputs, Rule, decide
from simcore.rules.threads import thread_count
from simcore.streams import Streams

PARALLEL_SECONDS = 4.0  # less work is not worth starting processes
PRIOR_OPTIONS = ("class_weight", "class_prior", "priors")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _running(model: Any) -> Iterator[None]:
    """On one thread, and with whatever the model raises put down to it."""
    try:
        with _thread_pools().limit(limits=1):
            yield
    except (InputError, *MACHINE_ERRORS):
        raise
    except Exception as error:
        raise InputError(f"the classifier {type(model).__name__} raised {type(error).__name__}: {error}") from error


def as_classifier(found: Any, options: dict[str, Any]) -> Any:
    """From an instance, or from a class or factory that takes the options."""
    try:
        is_instance = hasattr(found, "fit") and not isinstance(found, type)
        if not (is_instance or callable(found)):
            raise TypeError(f"give an object such as simcore.LinearClassifier(), not a {type(found).__name__}")
        model = clone(found).set_params(**options) if is_instance else found(**options)
        if not (hasattr(model, "fit") and hasattr(model, "predict")) or is_regressor(model):
            raise TypeError(f"{type(model).__name__} is not a classifier with fit and predict")
        model = clone(model)
        if hasattr(model, "_parameter_constraints"):  # so that a wrong value is refused before any work
            model._validate_params()
    except MACHINE_ERRORS:
        raise
    except Exception as error:
        raise InputError(f"it gives no scikit-learn classifier: {error}") from error
    return model


def _weight_parameter(model: Any) -> str | None:
    """The keyword by which its fit takes a weight for each row."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        inner = _weight_parameter(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(model, "sample_weight") else None


class OutsideRule(Rule):
    prototype: Any
    classes: Any = None  # [class]: the labels that it is given; by default their numbers
    numeric: bool = True  # whether the sample's features are its table's values, and not codes for them
    takes_table: bool = True  # whether it is given rows of the sample's table, if there is one
    as_frame: Any = None  # makes a frame of any features[point, feature], which it is then given instead
    step: Any = None  # a `Step` that is fitted with each model, so that no other fit of a batch adds to its columns
    follows_priors: bool = False  # whether its decisions are moved to the sample's priors, as our rules' are
    streams: Any = Streams()

    @property
    def tunes(self) -> bool:
        return True  # for all that we can tell

    @property
    def offers(self) -> Needs:
        if hasattr(self.prototype, "predict_proba"):
            return Needs.PROBABILITIES
        return Needs.SCORES if hasattr(self.prototype, "decision_function") else Needs.DECISIONS

    @property
    def decides_by_scores(self) -> bool:
        return False

    @property
    def has_coordinates(self) -> bool:
        return self.numeric

    @property
    def runs_on_threads(self) -> bool:
        return False  # its fits go to processes of their own instead

    def seeded(self, streams: Streams) -> Self:
        return self.model_copy(update={"streams": streams})

    def way_to_priors(self) -> str:
        options = self.prototype.get_params()
        if any(name.rpartition("__")[2] in PRIOR_OPTIONS and value is not None for name, value in options.items()):
            return "itself"
        if self.offers == Needs.PROBABILITIES:
            return "probabilities"
        return "weights" if _weight_parameter(self.prototype) else "none"

    def rows_of(self, sample: Sample, rows: Array) -> Any:
        """As the user gave them."""
        if self.as_frame is not None:
            return self.as_frame(sample.features[rows])
        if sample.table is None or not self.takes_table:
            return sample.features[rows]
        return _safe_indexing(sample.table, sample.table_rows[rows])

    def like_table(self, sample: Sample, points: Array) -> Any:
        """Points that are none of the sample's rows, under its table's column names."""
        if self.as_frame is not None:
            return self.as_frame(points)
        if not (self.takes_table and hasattr(sample.table, "columns")):
            return np.array(points)
        return type(sample.table)(dict(zip(sample.table.columns, points.T, strict=True)))

    def numbers_per_fit(self, shape: Shape) -> float:
        return 8 * shape.rows * shape.n_classes  # its models are fitted one at a time

    def fit(self, designs: Designs) -> Fits:
        return OutsideFits(self, designs)

    def seconds(self, shape: Shape, queries: float, tuning: bool) -> float:
        return 0.01 + 1e-6 * (shape.rows + queries / 10) * (shape.dim + 5)


class OutsideModel:
    """A fresh clone, fitted to one design set."""

    def __init__(self, rule: OutsideRule, sample: Sample, weights: Array) -> None:
        self.classes = np.arange(sample.n_classes) if rule.classes is None else rule.classes
        counts = sample.class_totals(weights)
        self.present = counts > 0
        way = rule.way_to_priors() if rule.follows_priors else "none"
        prior_ratios = sample.priors * counts.sum() / np.maximum(counts, 1)
        self.prior_ratios = prior_ratios if way == "probabilities" else None
        self.model = None
        if self.present.sum() < 2:  # which most of scikit-learn's refuse, though the answer is plain
            return
        self.transform = None if rule.step is None else rule.step.fit(Designs(sample, weights[None]))
        rows = np.repeat(np.arange(sample.size), weights.astype(np.int64))
        rows = rows[np.argsort(sample.table_rows[rows], kind="stable")]  # the user's own order
        labels = sample.labels[rows]
        rng = rule.streams.generator(f"classifier {hashlib.sha256(weights.tobytes()).hexdigest()}")
        self.model = fresh_clone(rule.prototype, rng, self._stepped(sample.features[rows]), labels, sample.groups[rows])
        weighting = {str(_weight_parameter(self.model)): prior_ratios[labels]} if way == "weights" else {}
        with _running(self.model):
            self.model.fit(self._stepped(rule.rows_of(sample, rows)), self.classes[labels], **weighting)

    def _stepped(self, given: Any) -> Any:
        return given if self.transform is None else self.transform.apply(given[None])[0]

    def _by_class(self, method: str, given: Any, absent_value: float) -> Array:
        """[class, point], from a method that gives a column for each class that the model saw."""
        assert self.model is not None
        with _running(self.model):
            columns = np.asarray(getattr(self.model, method)(given), np.float64)
            if columns.ndim == 1:  # the margin of the second class over the first
                columns = np.column_stack([-columns, columns]) / 2
            values = np.full((len(self.classes), len(columns)), absent_value)
            values[(self.classes[:, None] == self.model.classes_).argmax(axis=0)] = columns.T
        if not np.isfinite(columns).all():
            raise InputError(f"the classifier {type(self.model).__name__} gave NaN or infinity from {method}")
        return values

    def _decisions(self, given: Any) -> Array:
        assert self.model is not None
        with _running(self.model):
            chosen = np.ravel(self.model.predict(given)) == self.classes[:, None]
        if not chosen.any(axis=0).all():
            raise InputError(f"the classifier {type(self.model).__name__} predicted something that is not a class")
        return chosen.astype(np.float64)

    def predict(self, given: Any, n_points: int, needs: Needs) -> list[Array]:
        """Decisions, scores and probabilities, as far as they are needed, each [class, point]."""
        if self.model is None:
            certain = np.repeat(self.present[:, None].astype(np.float64), n_points, axis=1)
            return [certain, _log(certain), certain][: needs + 1]
        given = self._stepped(given)
        if self.prior_ratios is not None:
            moved = self._by_class("predict_proba", given, 0.0) * self.prior_ratios[:, None]
            moved /= moved.sum(axis=0)
            return [decide(_log(moved)), _log(moved), moved][: needs + 1]
        # `predict` decides, and need not agree with the rest.
        found = [self._decisions(given)]
        if needs == Needs.DECISIONS:
            return found
        has_margins = hasattr(self.model, "decision_function")
        if len(self.classes) > 2 and hasattr(self.model, "predict_proba"):
            has_margins = False  # they may then be one for each pair of classes
        if has_margins:
            found.append(self._by_class("decision_function", given, -np.inf))
        if needs == Needs.PROBABILITIES or not has_margins:
            probabilities = self._by_class("predict_proba", given, 0.0)
            found += [probabilities] if has_margins else [_log(probabilities), probabilities]
        return found[: needs + 1]


def _log(probabilities: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def _fit_and_predict(
    rule: OutsideRule, sample: Sample, weights: Array, given: Any, n_points: int, needs: Needs
) -> list[Array]:
    return OutsideModel(rule, sample, weights).predict(given, n_points, needs)


class OutsideFits(Fits):
    """Only the first fit's model is kept. A batch is scored once, one model at a time."""

    def __init__(self, rule: OutsideRule, designs: Designs) -> None:
        self.rule = rule
        self.designs = designs

    @cached_property
    def _first(self) -> OutsideModel:
        return OutsideModel(self.rule, self.designs.sample_of(0), self.designs.weights[0])

    def _predict(self, given: Iterator[Any], n_points: int, needs: Needs) -> Outputs:
        """`given` yields each fit's points as its model takes them."""
        started = time.monotonic()
        first = self._first.predict(next(given), n_points, needs)
        slow = (time.monotonic() - started) * (len(self.designs) - 1) > PARALLEL_SECONDS
        others = Parallel(thread_count() if slow else 1)(
            delayed(_fit_and_predict)(
                self.rule, self.designs.sample_of(fit), self.designs.weights[fit], points, n_points, needs
            )
            for fit, points in enumerate(given, 1)
        )
        return Outputs(*(np.stack(by_fit, axis=1) for by_fit in zip(first, *others, strict=True)))  # type: ignore[arg-type]

    def predict(self, features: Array, needs: Needs = Needs.DECISIONS) -> Outputs:
        by_fit = np.broadcast_to(features, (len(self.designs), *features.shape[1:]))
        return self._predict(
            (self.rule.like_table(self.designs.sample, points) for points in by_fit), features.shape[1], needs
        )

    def predict_rows(self, sample: Sample, rows: Array | None, needs: Needs = Needs.DECISIONS) -> Outputs:
        rows = np.arange(sample.size)[None] if rows is None else rows
        by_fit = np.broadcast_to(rows, (len(self.designs), rows.shape[1]))
        return self._predict((self.rule.rows_of(sample, fit_rows) for fit_rows in by_fit), rows.shape[1], needs)

    def scores(self, features: Array) -> Array:
        scores = self.predict(features, Needs.SCORES).scores
        assert scores is not None
        return scores
