"""One classifier on one sample. Its estimators and measures share the fits that they have in common."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from simcore.data.joint import joint_split
from simcore.data.resamples import Resamples
from simcore.data.splits import Split
from simcore.data.splitters import LeaveOneOutSplitter, Splitter, check_can_leave_out
from simcore.evaluation.measures import ERROR
from simcore.evaluation.measures.base import Measure
from simcore.evaluation.predictions import JointFits, Predictions, pooled, predict
from simcore.kernels.jit import Array
from simcore.memo import Memo
from simcore.rules.absent import OnPresentClasses
from simcore.rules.interface import Fits, Needs, Rule


class Case(Memo):
    """`measures` are all that it will be asked for, so that each fit is asked once for what they need.

    `splitters` are some whose design sets will be fitted from scratch. Naming them only saves time.
    """

    def __init__(
        self,
        rule: Rule,
        resamples: Resamples,
        measures: Sequence[Measure] = (ERROR,),
        splitters: tuple[Splitter, ...] = (),
    ) -> None:
        self.resamples = resamples
        self.sample = resamples.sample
        self.measures = measures
        self.needs = max(measure.needs_for(rule.offers, self.sample.n_classes) for measure in measures)
        self.rule = rule.seeded(resamples.streams)
        if not self.sample.has_every_class:
            self.rule = OnPresentClasses(inner=self.rule)
        self._splitters = splitters

    @cached_property
    def _joint(self) -> JointFits | None:
        split = joint_split(self.resamples, self._splitters, self.rule.tunes) if self.rule.joins_batches else None
        return None if split is None else JointFits(self.rule, split)

    @cached_property
    def full(self) -> Fits:
        """The fit to the whole sample."""
        whole = self.resamples.whole
        return self.rule.fit(whole) if self._joint is None else self._joint.whole_fit(whole)

    @cached_property
    def _apparent_scores(self) -> Array:
        if self._joint is not None:
            return self._joint.apparent_scores
        scores = self.full.predict_rows(self.sample, None, Needs.SCORES).scores
        assert scores is not None
        return scores

    @cached_property
    def regularised(self) -> int:
        """Whether the fit to the whole sample had a singular covariance."""
        return self.full.regularised()

    def apparent(self, needs: Needs = Needs.DECISIONS) -> Predictions:
        """What the fit to the whole sample says of its own rows."""
        needs = max(needs, self.needs)

        def compute() -> Predictions:
            if self.rule.decides_by_scores:
                outputs = self.full.outputs_from(self._apparent_scores, needs)
            else:
                outputs = self.full.predict_rows(self.sample, None, needs)
            return Predictions(self.resamples.every_row, outputs, 1, self.regularised)

        return self.remember(("apparent", needs), compute)

    def apparent_value(self, measure: Measure) -> float:
        return self.remember(("apparent value", id(measure)), lambda: float(self.apparent().of_fits(measure)[0]))

    def stream(self, splitter: Splitter, retune: bool, needs: Needs) -> Iterator[tuple[Split, Predictions]]:
        """Each split with its predictions, one batch at a time."""
        frozen_at = self.full if self.rule.tunes and not retune else None
        if frozen_at is None and self._joint is not None and splitter in self._joint.parts:
            yield self._joint.held_out(splitter, needs)
            return
        for split in self.resamples.splits(splitter):
            yield split, predict(self.rule, split, needs, frozen_at)

    def held_out(self, splitter: Splitter, retune: bool = True, needs: Needs = Needs.DECISIONS) -> list[Predictions]:
        needs = max(needs, self.needs)
        key = (splitter, retune or not self.rule.tunes, needs)
        return self.remember(key, lambda: [predictions for _, predictions in self.stream(splitter, retune, needs)])

    def left_out(self, retune: bool = True, needs: Needs = Needs.DECISIONS) -> Predictions:
        """What is said of each row by the fit without its group, pooled as if by one fit."""
        check_can_leave_out(self.resamples)
        every_row = self.resamples.every_row
        if not (retune and self.rule.tunes):
            shortcut = self.remember("left out", lambda: self.rule.left_out_scores(self.full, self.resamples.whole))
            if shortcut is not None:
                outputs = self.full.outputs_from(shortcut.scores, max(needs, self.needs))
                return Predictions(every_row, outputs, self.sample.n_groups, shortcut.regularised)
        # So many fits are too dear to repeat, so they give all that they offer.
        return pooled(self.held_out(LeaveOneOutSplitter(), retune, self.rule.offers), every_row)
