"""The whole sample and its small splits as one batch. Python's part of a fit is then paid once for all of them."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from simcore.data.designs import Designs
from simcore.data.resamples import Resamples
from simcore.data.sample import Sample
from simcore.data.splits import Split
from simcore.data.splitters import Splitter
from simcore.errors import NoSplitError
from simcore.kernels.jit import Array

MOST_FEATURES = 64
# In a joint batch every fit is padded to all the rows. That is worth it up to so many pairs of a row and a query.
MOST_PAIRS = 1_200_000
PAIRS_PER_QUERY = 200  # what a query costs before its first row


def is_worth_joining(splitter: Splitter, sample: Sample, tuning: bool) -> bool:
    """Fits that all score every row can share their distances or their points, which gains more unless they tune."""
    fits, _, queries = splitter.size(sample.shape)
    pairs = fits * sample.size * (PAIRS_PER_QUERY + sample.size * max(sample.dim / 8, 1))
    is_small = sample.dim <= MOST_FEATURES and pairs <= MOST_PAIRS
    return is_small and (tuning or queries < sample.size)


class JointPart(NamedTuple):
    split: Split
    places: tuple[slice, slice]  # of its [fit, point] in the joint batch


class JointSplit(NamedTuple):
    """The first fit is the whole sample's, and its points are all the rows."""

    designs: Designs
    features: Array  # [fit, point, feature]
    parts: dict[Splitter, JointPart]


def _join(resamples: Resamples, splitters: tuple[Splitter, ...]) -> JointSplit | None:
    sample = resamples.sample
    splits = {}
    for splitter in splitters:
        with suppress(NoSplitError):  # the splitter's own estimators will report that
            split, *later_batches = resamples.splits(splitter)
            if not later_batches:
                splits[splitter] = split
    if not splits:
        return None
    designs = Designs.joined([resamples.whole, *(split.designs for split in splits.values())])
    rows = np.arange(sample.size)[None].repeat(len(designs), axis=0)
    parts = {}
    first = 1
    for splitter, split in splits.items():
        n_fits, n_points = split.held.tested.shape
        parts[splitter] = JointPart(split, (slice(first, first + n_fits), slice(n_points)))
        if split.held.rows is not None:
            rows[parts[splitter].places] = split.held.rows
        first += n_fits
    return JointSplit(designs, designs.features_at(rows), parts)


def joint_split(resamples: Resamples, splitters: tuple[Splitter, ...], tuning: bool) -> JointSplit | None:
    """Of the splitters that are worth joining; None if there are none."""

    def compute() -> JointSplit | None:
        joined = tuple(each for each in splitters if is_worth_joining(each, resamples.sample, tuning))
        return resamples.remember(("joint", joined), lambda: _join(resamples, joined))

    return resamples.remember(("joint", splitters, tuning), compute)
