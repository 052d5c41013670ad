"""Fitting a case's splits as one batch changes no number."""

import numpy as np
import pytest
from awkward import awkward_sample

from simcore.data.joint import joint_split
from simcore.data.resamples import Resamples
from simcore.data.sample import Sample
from simcore.data.splitters import BootstrapSplitter, HoldoutSplitter, KFoldSplitter, SwappedHoldoutSplitter
from simcore.evaluation.case import Case
from simcore.rules import RULES
from simcore.rules.interface import Needs
from simcore.streams import Streams

SPLITTERS = (HoldoutSplitter(0.3), KFoldSplitter(4), SwappedHoldoutSplitter(0.3), KFoldSplitter(3, stratify=False))
WITH_BOOTSTRAP = (*SPLITTERS, BootstrapSplitter(12))


def everything(case):
    batches = [case.apparent(Needs.PROBABILITIES), case.left_out(retune=False, needs=Needs.PROBABILITIES)]
    batches += [case.held_out(splitter, needs=Needs.PROBABILITIES)[0] for splitter in WITH_BOOTSTRAP]
    return [case.full.tuned(), *((*batch.outputs, batch.fits, batch.regularised) for batch in batches)]


@pytest.mark.parametrize("name", ["linear", "quadratic", "parzen", "knn_volume", "knn_vote"])
@pytest.mark.parametrize("kind", ["ragged", "one_feature", "duplicates", "integers"])
@pytest.mark.parametrize("design", ["plain", "grouped", "random"])
def test_a_joint_batch_gives_what_its_splits_give_alone(name, kind, design):
    X, y, _ = awkward_sample(kind, seed=len(design), largest_class=14)
    groups = np.arange(len(y)) % (len(y) - 3) if design == "grouped" else None
    sample = Sample(X, y, groups=groups, random_classes=y.max() + 1 if design == "random" else 0)
    resamples = Resamples(sample, Streams(0))
    joint = Case(RULES[name].parse({}), resamples, splitters=WITH_BOOTSTRAP)
    alone = Case(RULES[name].parse({}), Resamples(sample, Streams(0)))
    np.testing.assert_equal(everything(joint), everything(alone))
    assert tuple(joint_split(resamples, WITH_BOOTSTRAP, tuning=True).parts) == WITH_BOOTSTRAP
    assert tuple(joint_split(resamples, WITH_BOOTSTRAP, tuning=False).parts) == SPLITTERS


def test_splits_that_are_large_or_impossible_stay_out():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    assert joint_split(Resamples(Sample(X, np.arange(2000) % 2), Streams(0)), SPLITTERS, tuning=True) is None
    lone_row = Resamples(Sample(X[:9], np.arange(9) // 8), Streams(0))
    assert list(joint_split(lone_row, (*SPLITTERS, BootstrapSplitter(5, stratify=False)), tuning=False).parts) == [
        SPLITTERS[3]
    ]
