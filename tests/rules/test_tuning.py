"""Tuning chooses what trying everything would."""

import numpy as np
import pytest
from awkward import awkward_sample
from naive.tuning import Model

from simcore.data.designs import Designs
from simcore.data.sample import Sample
from simcore.rules import RULES

SETTINGS = [
    ("parzen", {"metric": ["euclidean", "class"], "size": "auto", "threshold": "auto"}),
    ("parzen", {"metric": ["adaptive", "pooled"], "size": [2.0, 0.5], "threshold": "auto", "kernel": "ball"}),
    ("parzen", {"metric": ["standardized"], "size": [0.3, 1.0, 3.0], "threshold": 0.0}),
    ("knn_volume", {"metric": ["class", "euclidean"], "k": "auto", "threshold": "auto"}),
    ("knn_vote", {"metric": ["pooled", "euclidean"], "k": "auto"}),
]


def assert_same_choice(fits, fit, twin, Z):
    assert fits.rule.metrics[fits.tuning.metrics[fit]] == twin.chosen["metric"]
    assert fits.tuning.values[fit] == pytest.approx(twin.chosen[twin.key])
    np.testing.assert_allclose(fits.tuning.offsets[fit], twin.offsets, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(fits.probabilities(fits.scores(Z[None]))[:, fit].T, twin.posteriors(Z), atol=2e-4)


@pytest.mark.parametrize(("name", "options"), SETTINGS)
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["ragged", "one_feature", "duplicates", "integers", "offset"])
def test_a_fit_and_a_resample_choose_as_the_twin_does(kind, seed, name, options):
    X, y, Z = awkward_sample(kind, seed, largest_class=8)
    sample = Sample(X, y)
    weights = np.vstack([np.ones(len(y), int), np.arange(len(y)) % 3])
    fits = RULES[name].parse(options).fit(Designs(sample, weights))
    for fit, own in enumerate(weights):
        rows = np.repeat(np.arange(len(y)), own)
        twin = Model(name, X[rows], y[rows], rows, sample.priors, sample.shares, options | {"whole": X})
        assert_same_choice(fits, fit, twin, Z)


def test_a_list_of_thresholds_is_tried():
    X, y, Z = awkward_sample("ragged", seed=6)
    options, sample = {"metric": ["class"], "size": [1.0], "threshold": [3.0, -0.7, 0.4]}, Sample(X, y)
    twin = Model("parzen", X, y, np.arange(len(y)), sample.priors, sample.shares, options)
    assert_same_choice(RULES["parzen"].parse(options).fit(Designs(sample)), 0, twin, Z)


def test_the_ladder_widens_to_reach_fine_structure():
    X = np.random.default_rng(0).uniform(size=(600, 1))
    y = (X[:, 0] * 22).astype(int) % 2
    fits = RULES["parzen"].parse({"metric": "euclidean"}).fit(Designs(Sample(X, y)))
    assert np.isfinite(fits.curves[0].errors).sum() > 16
    assert fits.tuned()["size"] < 0.02


def test_a_sample_too_small_to_tune_takes_the_first_candidates():
    sample = Sample(np.array([[0.0], [1], [2]]), np.array([0, 1, 1]))
    fits = RULES["parzen"].parse({"size": [2.0, 1.0], "metric": ["pooled", "euclidean"]}).fit(Designs(sample))
    assert fits.tuned() == {"metric": "pooled", "size": 2.0, "threshold": 0.0}


@pytest.mark.parametrize(("name", "options"), [SETTINGS[0], *SETTINGS[3:]])
def test_fits_that_make_no_error_try_no_more_metrics_and_choose_as_the_twin_does(name, options, monkeypatch):
    monkeypatch.setattr("simcore.rules.tuning.SPARED_ROWS", 0)
    rng = np.random.default_rng(1)
    y = np.arange(24) // 12
    X = rng.normal(size=(24, 2)) + 8 * y[:, None]
    X[0] += 8  # among the other class, so only the fits without it can be faultless
    sample = Sample(X, y)
    weights = rng.integers(1, 3, size=(6, 24))
    weights[::2, 0] = 0
    fits = RULES[name].parse(options).fit(Designs(sample, weights))
    assert np.isfinite(fits.curves[1].errors).any(axis=1).tolist() == [False, True] * 3
    for fit, own in enumerate(weights):
        rows = np.repeat(np.arange(24), own)
        twin = Model(name, X[rows], y[rows], rows, sample.priors, sample.shares, options | {"whole": X})
        assert_same_choice(fits, fit, twin, X + 0.5)
    assert len(RULES[name].parse(options).fit(Designs(sample, weights[::2])).curves) == 1
