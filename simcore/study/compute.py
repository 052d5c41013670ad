"""Computing the rows of one shard."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import pyarrow as pa

from simcore.data.resamples import Resamples
from simcore.data.splitters import Splitter
from simcore.errors import MACHINE_ERRORS, NotApplicableError
from simcore.evaluation.case import Case
from simcore.evaluation.estimators.base import Estimate, splitters_of
from simcore.evaluation.measures import ERROR
from simcore.problems.base import Trial
from simcore.rules.interface import Fits, Needs, Rule
from simcore.rules.threads import limit_threads
from simcore.rules.tuned import join_sweep
from simcore.streams import Streams
from simcore.study.entries import Entry
from simcore.study.in_step import in_step
from simcore.study.job import Cell, applies
from simcore.study.plan import Pairing
from simcore.study.schema import RESULT_COLUMNS, SCHEMA, describe

Row = dict[str, Any]


class Slot(NamedTuple):
    """One row of each of a classifier's cases."""

    position: int  # among the slots of all the classifiers
    estimator: Entry
    measure: Entry

    def applies_to(self, rule: Rule, n_classes: int) -> bool:
        try:
            self.estimator.built.check(rule, n_classes, self.measure.built)
        except NotApplicableError:
            return False
        return True


Steps = Iterator[tuple[Slot, Row] | None]  # see `in_step`


class Work(NamedTuple):
    """What is asked of one classifier in each trial."""

    classifier: Entry
    slots: list[Slot]
    splitters: tuple[Splitter, ...]


class Simulation(NamedTuple):
    """One cell's cases. With `debugging`, a failure is raised instead of being recorded."""

    seed: int
    test_points: int
    cell: Cell
    pairing: Pairing
    measures: list[Entry]
    debugging: bool = False

    def draw(self, number: int) -> tuple[Trial, Resamples]:
        problem, dim = self.cell.problem, self.cell.dim
        sampling = self.cell.sampling
        size = sampling.rows if sampling.kind == "equal" else sampling
        streams = Streams(self.seed, problem.name, problem.built.identity(), dim, size, number)
        trial = problem.built.trial(dim, sampling, streams, self.test_points)
        return trial, Resamples(trial.sample, streams, cache(trial.unlabelled))

    def _work(self) -> list[Work]:
        found = []
        n_classes = self.cell.n_classes
        position = 0
        for classifier, estimators in self.pairing:
            slots = []
            for estimator in estimators:
                for measure in self.measures:
                    if applies(estimator, classifier, measure, n_classes):
                        slots.append(Slot(position, estimator, measure))
                        position += 1
            found.append(Work(classifier, slots, splitters_of(slot.estimator.built for slot in slots)))
        return found

    def _failure(self, error: Exception) -> Row:
        if self.debugging or isinstance(error, MACHINE_ERRORS):
            raise error
        message = f"{type(error).__name__}: {error}"[:1000]
        return {"failure": message.encode(errors="backslashreplace").decode()}  # Arrow takes no lone surrogate

    def _case_rows(self, number: int, trial: Trial, case: Case, slots: Sequence[Slot]) -> Steps:
        try:
            fits = case.full
            yield None
            shared, truths = _truths(trial, fits, case.needs, self.measures)
        except Exception as error:
            failure = {"trial": number} | self._failure(error)
            yield from ((slot, failure) for slot in slots)
            return
        shared["trial"] = number
        rows = {label: shared | truth for label, truth in truths.items()}
        bayes_row = shared | {"truth": shared["bayes_error"]}
        yield None
        for slot in slots:
            estimator = slot.estimator.built
            row = bayes_row if estimator.target == "bayes_error" else rows[slot.measure.label]
            try:
                yield slot, row | _estimate_row(estimator.estimate(case, slot.measure.built))
            except NotApplicableError:
                yield None
            except Exception as error:
                yield slot, row | self._failure(error)

    def _trial_rows(self, number: int, work: list[Work], before_case: Callable[[], None]) -> Steps:
        try:
            trial, resamples = self.draw(number)
        except Exception as error:
            failure = {"trial": number} | self._failure(error)
            yield from ((slot, failure) for each in work for slot in each.slots)
            return
        yield None
        measures = [entry.built for entry in self.measures]
        for classifier, slots, splitters in work:
            before_case()
            rule = trial.rule_for(classifier.built)
            if rule is not classifier.built:
                slots = [slot for slot in slots if slot.applies_to(rule, self.cell.n_classes)]
            yield from self._case_rows(number, trial, Case(rule, resamples, measures, splitters), slots)

    def table(self, trials: range, before_case: Callable[[], None] = lambda: None) -> pa.Table:
        """`before_case` is called as each case starts, which shows a watcher that the work goes on."""
        join_sweep(classifier.built for classifier, _ in self.pairing if classifier.swept)
        work = self._work()
        with limit_threads(1):
            found = list(in_step(lambda number: self._trial_rows(number, work, before_case), trials))
        return self._tabulate(work, found)

    def failed_table(self, number: int, message: str) -> pa.Table:
        """One trial's rows, all failed with that message. Nothing is drawn or fitted."""
        work = self._work()
        row = {"trial": number, "failure": message}
        return self._tabulate(work, [(slot, row) for each in work for slot in each.slots])

    def _tabulate(self, work: list[Work], found: list[tuple[Slot, Row]]) -> pa.Table:
        place = {"dim": self.cell.dim, "n_per_class": self.cell.n_per_class, "n_rows": self.cell.n_rows}
        described = [
            place | describe(self.cell.problem, classifier, slot.estimator, slot.measure)
            for classifier, slots, _ in work
            for slot in slots
        ]
        positions = pa.array([slot.position for slot, _ in found], pa.int64())
        table = pa.Table.from_struct_array(pa.array(described, pa.struct(SCHEMA))).take(positions)
        results = pa.array([row for _, row in found], pa.struct(RESULT_COLUMNS))
        for name, column in zip(RESULT_COLUMNS, results.flatten(), strict=True):
            table = table.set_column(SCHEMA.get_field_index(name), name, column)
        return table


def _finite(value: float, what: str) -> float:
    if not math.isfinite(value):
        raise ArithmeticError(f"the {what} came out as {value}")
    return value


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _truths(trial: Trial, fits: Fits, needs: Needs, measures: Sequence[Entry]) -> tuple[Row, dict[str, Row]]:
    """What all of a case's rows share, and each measure's truth by its label."""
    asked = [ERROR, *(entry.built for entry in measures if entry.name != "error")]
    error, *others = trial.truths(fits, asked, needs)
    truths = {}
    for entry in measures:
        truth = error if entry.name == "error" else others.pop(0)
        truths[entry.label] = {"truth": _known(truth.value), "truth_se": _known(truth.standard_error)}
    shared = {
        "true_error": _finite(error.value, "true error"),
        "true_error_se": error.standard_error,
        "bayes_error": trial.bayes_error,
        **{f"tuned_{name}": value for name, value in fits.tuned().items()},
    }
    return shared, truths


def _estimate_row(found: Estimate) -> Row:
    is_undefined = math.isnan(found.value) and found.undefined
    return {
        "estimate": None if is_undefined else _finite(found.value, "estimate"),
        "lower": found.lower,
        "upper": found.upper,
        "undefined": found.undefined,
        "reject_rate": found.reject_rate,
        "neighbours": found.neighbours,
        "fits": found.fits,
        "regularised_fits": found.regularised,
    }
