"""Parzen's filters keep within their bounds, and so decide exactly as float64 and the naive twin do."""

import numpy as np
import pytest
from awkward import KINDS, SPOILERS, awkward_sample, near_the_boundary, unit_of
from naive import rules as naive
from numpy.testing import assert_array_equal

from simcore.data.designs import Designs
from simcore.data.sample import Sample
from simcore.rules import RULES, parzen_filter, tilting
from simcore.rules.interface import decide
from simcore.rules.whitened import QueriedDesigns

METRICS = ["euclidean", "standardized", "pooled", "class", "adaptive"]


@pytest.fixture(autouse=True)
def filter_small_calls_too(monkeypatch):
    for least in ("FILTERED_WORK", "BOUNDED_WORK", "BOUNDED_WIDTH"):
        monkeypatch.setattr(parzen_filter, least, 0)
    monkeypatch.setattr(parzen_filter, "BOUNDED_ROWS", 1)


def fitted(designs, metric, size, threshold=0.0):
    return RULES["parzen"].parse({"metric": metric, "size": size, "threshold": threshold}).fit(designs)


def rough_scores(fits, Z, scores=parzen_filter.float32_scores):
    rule, designs = fits.rule, fits.designs
    queried = QueriedDesigns(fits.metric, rule.geometry(designs, fits.metric), designs, Z[None] - designs.sample.origin)
    _, kernel_sizes = rule._kernel_ladder(queried.geometry, fits.tuning.values[:, None])
    return scores(queried, kernel_sizes)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_decisions_equal_the_naive_twin(kind, seed):
    X, y, Z = awkward_sample(kind, seed, largest_class=30)
    Z = np.vstack([Z, X[::2], (X[0] + X[-12:]) / 2])
    sample = Sample(X, y, np.full(y.max() + 1, 1 / (y.max() + 1)))
    threshold = 0.3 if sample.n_classes == 2 else 0.0
    offsets = [threshold / 2, -threshold / 2] if threshold else 0.0
    for metric in METRICS:
        for size in np.array([0.02, 1.0]) * (unit_of(kind) if metric == "euclidean" else 1):
            twin = {"metric": metric, "size": size, "shares": sample.shares, "whole": X}
            scores = naive.finish(naive.raw_scores("parzen", X, y, Z, sample.priors, **twin), sample.priors, offsets)
            winners = naive.winners(scores).T
            found = fitted(Designs(sample), metric, size, threshold).decisions(Z[None])[:, 0]
            assert_array_equal(found, winners / winners.sum(axis=0), err_msg=f"{metric} {size}")


@pytest.mark.parametrize("kind", KINDS)
def test_the_bound_holds_and_resamples_decide_as_float64(kind):
    X, y, Z = awkward_sample(kind, 2, largest_class=300)
    Z = np.vstack([Z, X[::3], X[:3] * 1e12, X[:3] * 1e30])
    weights = np.random.default_rng(0).poisson(1.0, (2, len(y))) + (np.arange(len(y)) == 0)
    designs = Designs(Sample(X, y), weights)
    for metric in METRICS:
        for size in np.array([1e-25, 0.01, 0.3, 2.0, 1e3, 1e25]) * (unit_of(kind) if metric == "euclidean" else 1):
            fits = fitted(designs, metric, size)
            exact = fits.scores(Z[None])
            rough, errors = rough_scores(fits, Z)
            assert (np.abs(rough - exact) <= errors + 1e-12 * np.abs(exact)).all(), (metric, size)
            assert_array_equal(fits.decisions(Z[None]), decide(exact))


@pytest.mark.parametrize("dim", [49, 130])
@pytest.mark.parametrize("spoil", SPOILERS)
def test_the_bound_holds_for_integer_products(spoil, dim):
    rng = np.random.default_rng(dim)
    y = np.repeat([0, 1], 210)
    both = SPOILERS[spoil](rng.normal(size=(700, dim)))
    X = both[:420]
    Z = np.vstack([both[420:], X[::9], X[:2] * 1e30, np.median(X, axis=0)])
    designs = Designs(Sample(X, y))
    for metric, size in [("euclidean", 0.1), ("euclidean", 3.0), ("euclidean", 1e4), ("adaptive", 3.0)]:
        fits = fitted(designs, metric, size)
        exact = fits.scores(Z[None])
        rough, errors = rough_scores(fits, Z)
        assert (np.abs(rough - exact) <= errors + 1e-12 * np.abs(exact)).all(), (metric, size)
        assert_array_equal(fits.decisions(Z[None]), decide(exact))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("threshold", [0.0, -0.4])
def test_close_calls_and_ties_are_redone(metric, threshold):
    rng = np.random.default_rng(1)
    y = np.repeat([0, 1], 150)
    X = rng.normal(size=(300, 9)) + y[:, None]
    fits = fitted(Designs(Sample(X, y)), metric, 1.2, threshold)
    Z = near_the_boundary(fits, X)
    expected = decide(fits.scores(Z[None]))
    assert_array_equal(fits.decisions(Z[None]), expected)

    # Rough scores alone would have decided some of these wrongly, and would have missed the ties.
    rough, _ = rough_scores(fits, Z)
    assert (decide(rough + fits.tuning.offsets.T[:, :, None]) != expected)[:, expected[0] != 0.5].any()
    assert (expected == 0.5).any()


def test_fits_with_their_own_points_and_a_class_without_rows():
    rng = np.random.default_rng(2)
    y = np.repeat([0, 1, 2], 40)
    X = np.round(rng.normal(size=(120, 2)) + y[:, None])
    weights = rng.poisson(1.0, (5, 120))
    weights[3, y == 1] = 0
    Z = rng.integers(-4, 8, size=(5, 70, 2)) / 2
    fits = fitted(Designs(Sample(X, y), weights), "euclidean", 0.2)
    assert_array_equal(fits.decisions(Z), decide(fits.scores(Z)))


@pytest.mark.parametrize("metric", METRICS)
def test_the_bound_is_tight_enough_to_settle_ordinary_points(metric):
    rng = np.random.default_rng(3)
    y = np.repeat([0, 1], 300)
    X = rng.normal(size=(600, 16)) + 0.5 * y[:, None] + 1e6
    _, errors = rough_scores(fitted(Designs(Sample(X, y)), metric, 1.5), X + rng.normal(size=X.shape) / 2)
    assert errors.max() < (1e-2 if metric == "adaptive" else 2e-4)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "lone_row"])
def test_the_bound_from_the_moments_holds(kind, seed):
    X, y, Z = awkward_sample(kind, seed, largest_class=300)
    Z = np.vstack([Z, X, X[:3] * 1e12, X[:3] * 1e30])
    weights = np.vstack([np.ones(len(y)), np.random.default_rng(0).poisson(1.0, (2, len(y)))])
    for size in [tilting.NARROWEST, 0.7, 2.0, 5.0, 30.0, 1e25]:
        fits = fitted(Designs(Sample(X, y), weights), "class", size)
        exact = fits.scores(Z[None])
        rough, errors = rough_scores(fits, Z, parzen_filter.bounded_scores)
        assert (np.abs(rough - exact) <= errors).all(), size
        assert_array_equal(fits.decisions(Z[None]), decide(exact))


def test_the_bound_from_the_moments_is_reached_by_a_class_of_two_points():
    """Bennett's is exact for one far point against a near heap, so any tighter bound would fail here."""
    y = np.repeat([0, 1], 40)
    X = (np.arange(80) % 40 == 0)[:, None] + 1e-9 * np.random.default_rng(0).normal(size=(80, 1))
    fits = fitted(Designs(Sample(X, y)), "class", 30.0)
    Z = np.linspace(20, 100, 9)[:, None]
    rough, errors = rough_scores(fits, Z, parzen_filter.bounded_scores)
    places = (fits.scores(Z[None]) - rough) / errors
    assert 0.9 < places.max() <= 1


def test_the_moments_settle_most_points_under_a_wide_kernel():
    rng = np.random.default_rng(4)
    y = np.repeat([0, 1], 300)
    X, Z = rng.normal(size=(2, 600, 8)) * (1 + y[:, None])
    fits = RULES["parzen"].parse({"metric": "class", "size": 3.0, "threshold": "gaussian"}).fit(Designs(Sample(X, y)))
    rough = rough_scores(fits, Z, parzen_filter.bounded_scores).decided(fits.tuning.offsets)
    assert 0 < rough.close.mean() < 0.3
