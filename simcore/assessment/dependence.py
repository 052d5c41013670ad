"""Rows that are not independent: copies, and neighbours in the file that are nearly alike."""

import numpy as np

from simcore.assessment.validation import FOLDS
from simcore.kernels.jit import Array
from simcore.streams import Streams

FAR_CLOSER = 0.8  # of the distance between random rows of one class
FEWEST_PAIRS = 30


def _copies(features: Array, labels: Array) -> tuple[Array, int]:
    """A number for each distinct row, and how many rows repeat an earlier one."""
    rows = np.column_stack([features + 0.0, labels])  # adding zero makes −0 into 0
    distinct, numbers = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_inverse=True)
    return numbers, len(rows) - len(distinct)


def group_copies(features: Array, labels: Array, groups: Array | None) -> tuple[Array | None, list[str]]:
    """A copy on each side of a split flatters every rule. But coarse features repeat by chance, and that does not."""
    numbers, copies = _copies(features, labels)
    if not copies:
        return groups, []
    found, shuffled, rng = (
        f"{copies:,} row(s) repeat an earlier row exactly.",
        features.copy(),
        Streams().generator("copies"),
    )
    if groups is not None:
        apart = len(np.unique(numbers * (groups.max() + 1) + groups)) - (len(labels) - copies)
        return groups, [
            f"{found} {apart:,} of them lie in another group, and may flatter the errors." if apart else found
        ]
    for label in range(labels.max() + 1):
        shuffled[labels == label] = rng.permuted(features[labels == label], axis=0)
    distinct = np.bincount(labels[np.unique(numbers, return_index=True)[1]])
    if _copies(shuffled, labels)[1] > copies / 10 or distinct.min() < 2:
        return None, [f"{found} The features are coarse enough for chance to do that, so they count as separate rows."]
    return numbers, [f"{found} Copies are kept on one side of every split."]


def neighbour_closeness(features: Array, labels: Array) -> float | None:
    """The median distance between consecutive rows of a class, over that between random ones, if far below 1.

    Features that the rows are sorted by are left out: sorting makes neighbours alike, but not dependent.
    """
    order, rng = np.argsort(labels, kind="stable"), Streams().generator("neighbours")
    pairs = labels[order[1:]] == labels[order[:-1]]
    steps = np.diff(features[order], axis=0)[pairs]
    usable = (steps > 0).any(axis=0) & (steps < 0).any(axis=0)
    if pairs.sum() < FEWEST_PAIRS or not usable.any():
        return None
    points = features[:, usable] / features[:, usable].std(axis=0)
    if not usable.all():  # and so is the part of the others that follows them
        known = np.column_stack([features[:, ~usable] - features[:, ~usable].mean(axis=0), np.ones(len(labels))])
        for rows in np.split(order, np.flatnonzero(~pairs) + 1):
            points[rows] -= known[rows] @ np.linalg.lstsq(known[rows], points[rows])[0]
    shuffled = np.lexsort((rng.random(len(labels)), labels))
    near, chance = (np.linalg.norm(np.diff(points[rows], axis=0)[pairs], axis=1) for rows in (order, shuffled))
    significant = chance.mean() - near.mean() > 4 * np.sqrt((chance.var() + near.var()) / len(near))
    ratio = np.median(near) / max(np.median(chance), 1e-300)
    return float(ratio) if significant and ratio < FAR_CLOSER and np.median(chance) > 0 else None


def consecutive_blocks(labels: Array, groups: Array | None) -> Array:
    """Each block holds a tenth of each class, in the file's order. A copy goes with its first row."""
    blocks = np.empty(len(labels), np.int64)
    for label in range(labels.max() + 1):
        rows = np.flatnonzero(labels == label)
        blocks[rows] = np.arange(len(rows)) * FOLDS // len(rows)
    return blocks if groups is None else blocks[np.unique(groups, return_index=True)[1]][groups]
