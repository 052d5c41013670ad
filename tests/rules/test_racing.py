"""The race between the classes decides exactly as float64 scores and the naive twin do."""

import numpy as np
import pytest
from awkward import KINDS, SPOILERS, awkward_sample, near_the_boundary
from naive import rules as naive
from numpy.testing import assert_array_equal

from simcore.data.designs import Designs
from simcore.data.sample import Sample
from simcore.rules import RULES, racing
from simcore.rules.interface import decide
from simcore.rules.whitened import QueriedDesigns

COMMON = ["euclidean", "standardized", "pooled"]
RACERS = [("knn_vote", metric) for metric in COMMON]
RACERS += [("knn_volume", metric) for metric in [*COMMON, "class", "adaptive"]]
UNTIED = [kind for kind in KINDS if kind not in ("duplicates", "integers", "lone_row")]


@pytest.fixture(autouse=True)
def race_in_small_calls_too(monkeypatch):
    monkeypatch.setattr(racing, "FEWEST_PAIRS", 0)
    monkeypatch.setattr(racing, "MOST_CLOSE", 1.0)


def fitted(name, designs, metric, k, threshold=0.0):
    options = {"threshold": threshold} if name == "knn_volume" else {}
    return RULES[name].parse({"metric": metric, "k": k} | options).fit(designs)


def close_calls(fits, Z):
    """[fit, point], for Z[fit or 1, point, feature]. It fails unless a race is run."""
    rule, designs = fits.rule, fits.designs
    queried = QueriedDesigns(fits.metric, rule.geometry(designs, fits.metric), designs, Z - designs.sample.origin)
    return rule.decide_roughly(queried, fits.tuning.values[:, None], fits.tuning.offsets).close


def normal_sample(seed, counts, dim):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(counts)), counts)
    X, Z = rng.normal(size=(2, len(y), dim)) * (1 + y[:, None] / 4) + y[:, None] * 1.5 / dim**0.5
    return X, y, Z


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_decisions_equal_the_naive_twin(kind, seed):
    X, y, Z = awkward_sample(kind, seed, largest_class=24)
    Z = np.vstack([Z, X, (X[0] + X[-10:]) / 2, (X[1] + X[-10:]) / 2])
    sample = Sample(X, y, np.full(y.max() + 1, 1 / (y.max() + 1)))
    for name, metric in RACERS:
        threshold = 0.3 if (name, sample.n_classes) == ("knn_volume", 2) else 0.0
        offsets = [threshold / 2, -threshold / 2] if threshold else 0.0
        for k in (1, 4, 100) if name == "knn_vote" else (2, 100):
            twin = {"metric": metric, "k": k, "shares": sample.shares, "whole": X}
            scores = naive.finish(naive.raw_scores(name, X, y, Z, sample.priors, **twin), sample.priors, offsets)
            winners = naive.winners(scores).T
            found = fitted(name, Designs(sample), metric, k, threshold).decisions(Z[None])[:, 0]
            assert_array_equal(found, winners / winners.sum(axis=0), err_msg=f"{name} {metric} {k}")


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", UNTIED)
def test_resamples_decide_as_float64(kind, seed):
    X, y, Z = awkward_sample(kind, seed + 2, largest_class=300)
    Z = np.vstack([Z, X, X[:3] * 1e12, X[:3] * 1e30])
    designs = Designs(Sample(X, y), np.random.default_rng(0).poisson(1.0, (2, len(y))))
    for name, metric in RACERS:
        for k in (1, 6, 31) if name == "knn_vote" else (2, 6, 31):
            fits = fitted(name, designs, metric, k)
            assert_array_equal(fits.decisions(Z[None]), decide(fits.scores(Z[None])), f"{name} {metric} {k}")


@pytest.mark.parametrize("dim", [13, 64])
@pytest.mark.parametrize("spoil", SPOILERS)
def test_integer_products_decide_as_float64(spoil, dim):
    both = SPOILERS[spoil](np.random.default_rng(dim).normal(size=(700, dim)))
    X = both[:420]
    Z = np.vstack([both[420:], X[::9], X[:2] * 1e30, np.median(X, axis=0)])[None]
    designs = Designs(Sample(X, np.repeat([0, 1], 210)))
    for name, metric, k in [("knn_vote", "euclidean", 1), ("knn_vote", "euclidean", 8), ("knn_volume", "adaptive", 5)]:
        fits = fitted(name, designs, metric, k)
        assert_array_equal(fits.decisions(Z), decide(fits.scores(Z)), f"{name} {k}")


@pytest.mark.parametrize("dim", [3, 14])
@pytest.mark.parametrize(("name", "metric"), RACERS)
def test_ordinary_points_are_settled_and_those_on_the_boundary_are_not(name, metric, dim):
    X, y, Z = normal_sample(1, [150, 150], dim)
    fits = fitted(name, Designs(Sample(X, y)), metric, 9, threshold=-0.4)
    assert close_calls(fits, Z[None]).mean() < 0.06
    near = near_the_boundary(fits, X)[None]
    assert close_calls(fits, near).mean() > 0.3
    assert_array_equal(fits.decisions(near), decide(fits.scores(near)))


@pytest.mark.parametrize(("priors", "k"), [([0.5, 0.5], 2), ([0.5, 0.5], 10), ([0.75, 0.25], 8), ([0.99, 0.01], 7)])
def test_tied_votes_are_settled_under_any_priors(priors, k):
    X, y, Z = normal_sample(2, [60, 60], 4)
    fits = fitted("knn_vote", Designs(Sample(X, y, np.array(priors))), "euclidean", k)
    expected = decide(fits.scores(Z[None]))
    assert_array_equal(fits.decisions(Z[None]), expected)
    assert ((expected[0] == 0.5) & ~close_calls(fits, Z[None])).any() == (k % 2 == 0)


@pytest.mark.parametrize("name", ["knn_vote", "knn_volume"])
@pytest.mark.parametrize("random_classes", [0, 2])
def test_tuned_resamples_with_points_of_their_own(name, random_classes):
    X, y, _ = normal_sample(3, [70, 25], 3)
    rng = np.random.default_rng(3)
    designs = Designs(Sample(X, y, random_classes=random_classes), rng.poisson(1.0, (30, len(y))))
    fits = RULES[name]().fit(designs)
    assert len(set(fits.tuning.values)) > 2
    Z = rng.normal(size=(30, 101, 3))
    assert_array_equal(fits.decisions(Z), decide(fits.scores(Z)))


def test_a_class_that_is_too_heavy_to_count_is_searched():
    X, y, Z = normal_sample(4, [40, 40], 3)
    fits = fitted("knn_volume", Designs(Sample(X, y), np.full((1, 80), 1000)), "euclidean", 35_000)
    assert_array_equal(fits.decisions(Z[None]), decide(fits.scores(Z[None])))


def test_a_race_with_many_close_calls_gives_up(monkeypatch):
    monkeypatch.setattr(racing, "MOST_CLOSE", 0.04)
    X, y, Z = normal_sample(5, [150, 150], 3)
    fits = fitted("knn_volume", Designs(Sample(X, y)), "euclidean", 9)
    points = np.vstack([Z, near_the_boundary(fits, X), Z])[None]
    close = close_calls(fits, points)[0]
    assert close[:300].mean() < 0.04
    assert close[-300:].all()
    assert_array_equal(fits.decisions(points), decide(fits.scores(points)))
