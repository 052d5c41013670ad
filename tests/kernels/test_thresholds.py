import numpy as np
import pytest
from naive import tuning

from simcore.data.designs import Designs
from simcore.data.sample import Sample
from simcore.kernels import decisions
from simcore.rules import offsets

KINDS = {
    "smooth": lambda scores, rng: scores,
    "tied": lambda scores, rng: np.round(2 * scores) / 2,
    "tied across a band's edge": lambda scores, rng: np.round(scores) + 1e-13 * rng.normal(size=scores.shape),
    "heavily overlapping": lambda scores, rng: scores + 5 * rng.normal(size=scores.shape),
    "tiny": lambda scores, rng: 1e-6 * scores,
    "far from zero": lambda scores, rng: 100 * scores + 700 * rng.normal(size=(len(scores), 1, 1, 1)),
    "impossible": lambda scores, rng: np.where(rng.random(scores.shape) < 0.3, -np.inf, scores),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_condensing_the_margins_changes_no_offset(kind, n_classes, monkeypatch):
    rng = np.random.default_rng(n_classes)
    for size in (8, 40, 400):
        y = np.arange(size) * n_classes // size
        sample = Sample(np.zeros((size, 1)), y, rng.dirichlet(np.full(n_classes, 9)) if size == 40 else None)
        signal = (y == np.arange(n_classes)[:, None])[:, None, None] * np.linspace(0, 4, 60)[:, None]
        scores, found = KINDS[kind](rng.normal(size=signal.shape) + signal, rng), []
        for least in (0, np.inf):
            monkeypatch.setattr(offsets, "CONDENSED_FROM", least)
            found.append(offsets.search_offsets(Designs(sample), scores))
        for condensed, whole in zip(*found, strict=True):
            np.testing.assert_allclose(condensed, whole, atol=1e-12)
        if size == 40 and kind != "tiny":
            error, best = tuning.best_offsets(scores[:, 0, 20].T, y, sample.priors, "auto")
            np.testing.assert_allclose([found[0][0][0, 20], *found[0][1][0, 20]], [error, *best], atol=1e-9)


def test_condensing_gives_up_only_where_scores_tie():
    rng = np.random.default_rng(0)
    labels = (np.arange(500) % 2.0)[None]
    scores = rng.normal(size=(2, 40, 500)) + [[[0.0]], [[0.5]]] * (labels - 0.5)
    scores[:, 20:] = 1e-13 * scores[:, 20:]  # one tie, across the edge at zero
    points = decisions.ScoredPoints(scores, np.zeros((40, 2)), labels, np.full((1, 500), 0.002), np.full(2, 0.5))
    errors = np.empty(40)
    decisions.best_shifts(points, np.arange(40), 0, True, errors, np.empty(40))
    assert np.isnan(errors).tolist() == [False] * 20 + [True] * 20


def test_the_order_of_margins_that_differ_only_in_their_last_bits_changes_no_offset():
    rng = np.random.default_rng(0)
    y = np.arange(60) // 30
    scores = np.round(rng.normal(size=(2, 1, 200, 60)) + (y == [[[[0]]], [[[1]]]]))
    scores += 1e-15 * rng.normal(size=scores.shape)
    designs = Designs(Sample(np.zeros((60, 1)), y))
    within_classes = np.concatenate([rng.permutation(30), 30 + rng.permutation(30)])
    _, found = offsets.search_offsets(designs, scores)
    _, shuffled = offsets.search_offsets(designs, scores[..., within_classes])
    np.testing.assert_array_equal(found, shuffled)
