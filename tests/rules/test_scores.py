"""Every route to a score equals the naive refit."""

import numpy as np
import pytest
from awkward import KINDS, awkward_sample, unit_of
from naive import rules as naive

from simcore.data.designs import Designs
from simcore.data.sample import Sample
from simcore.rules import RULES, normal, searching
from simcore.rules.interface import decide
from simcore.rules.threads import limit_threads

METRICS = ["euclidean", "standardized", "pooled", "class", "adaptive"]
SETTINGS = [(name, {"shrinkage": s}) for name in ("linear", "quadratic") for s in (0.0, 0.3)]
SETTINGS += [("knn_vote", {"metric": m, "k": k}) for m in METRICS[:3] for k in (1, 4, 100)]
SETTINGS += [("knn_volume", {"metric": m, "k": k, "threshold": 0.0}) for m in METRICS for k in (2, 7)]
SETTINGS += [
    ("parzen", {"metric": m, "size": 1.0, "threshold": 0.0, **kernel})
    for m in METRICS
    for kernel in ({}, {"size": 0.02}, {"shape": 2.5}, {"kernel": "ball"}, {"kernel": "cube"})
]
SETTINGS += [("parzen", {"metric": m, "size": 2.0, "threshold": "gaussian"}) for m in METRICS[3:]]


def settings_for(kind):
    for name, options in SETTINGS:
        if name == "parzen" and options["metric"] == "euclidean":
            options = {**options, "size": options["size"] * unit_of(kind)}
        # The twin's eigenvectors are meaningless at such condition numbers.
        if not (kind in ("mixed_scales", "far_row") and options.get("kernel") == "cube"):
            yield name, options


def twin_options(sample, options):
    offsets = options.get("threshold") == "gaussian"
    return {**options, "shares": sample.shares, "whole": sample.features, "gaussian_offsets": offsets}


def assert_same(got, raw, sample, note):
    expected = naive.finish(raw, sample.priors)
    if note[0] == "linear" and sample.dim >= normal.FEATURES_PER_CLASS * sample.n_classes:
        # Projected scores leave out a term that all classes share.
        got = got + (expected.max(axis=1) - got.max(axis=0))
    np.testing.assert_allclose(got.T, expected, rtol=1e-7, atol=1e-7, err_msg=str(note))


def left_out(rule, designs):
    return rule.left_out_scores(rule.fit(designs), designs)


def uneven_priors(y):
    weights = np.arange(2.0, y.max() + 3)
    return weights / weights.sum()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_scores_and_left_out_scores(kind, seed):
    X, y, Z = awkward_sample(kind, seed)
    sample = Sample(X, y, uneven_priors(y))
    for name, options in settings_for(kind):
        fits, twin = RULES[name].parse(options).fit(Designs(sample)), twin_options(sample, options)
        expected = naive.raw_scores(name, X, y, np.vstack([Z, X]), sample.priors, **twin)
        assert_same(fits.scores(np.vstack([Z, X])[None])[:, 0], expected, sample, (name, options))
        expected = naive.left_out_scores(name, X, y, np.arange(len(y)), sample.priors, **twin)
        assert_same(
            left_out(RULES[name].parse(options), Designs(sample)).scores[:, 0],
            expected,
            sample,
            ("left out", name, options),
        )


@pytest.mark.parametrize("kind", KINDS)
def test_resamples_count_each_copy_and_leave_whole_groups_out(kind):
    X, y, Z = awkward_sample(kind, seed=3, largest_class=9)
    rng = np.random.default_rng(0)
    groups = np.minimum(np.arange(len(y)), rng.integers(len(y), size=len(y)) * 2)
    sample = Sample(X, y, groups=groups)
    weights = rng.poisson(1.0, size=(4, len(y)))
    designs = Designs(sample, weights)
    for name, options in settings_for(kind):
        rule, twin = RULES[name].parse(options), twin_options(sample, options)
        scores = rule.fit(designs).scores(Z[None])
        for fit in (0, 3):
            rows = np.repeat(np.arange(len(y)), weights[fit])
            expected = naive.raw_scores(name, X[rows], y[rows], Z, sample.priors, **twin)
            assert_same(scores[:, fit], expected, sample, (name, options))
        expected = naive.left_out_scores(name, X[rows], y[rows], groups[rows], sample.priors, **twin)
        found = left_out(rule, Designs(sample, weights[3:])).scores[:, 0]
        assert_same(found, expected[np.unique(rows, return_index=True)[1]], sample, ("left out", name, options))


@pytest.mark.parametrize("kind", ["ragged", "integers", "duplicates", "far_queries", "far_row", "offset"])
def test_designs_of_many_chunks(kind):
    X, y, Z = awkward_sample(kind, seed=4, largest_class=3000)
    Z = np.vstack([Z, X[::400]])
    sample = Sample(X, y)
    weights = np.random.default_rng(1).poisson(1.0, size=(7, len(y)))
    rows = np.repeat(np.arange(len(y)), weights[6])
    for name, options in settings_for(kind):
        rule, twin = RULES[name].parse(options), twin_options(sample, options)
        expected = naive.raw_scores(name, X[rows], y[rows], Z, sample.priors, **twin)
        assert_same(rule.fit(Designs(sample, weights)).scores(Z[None])[:, 6], expected, sample, (name, options))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_projecting_on_the_span_of_the_means_changes_no_linear_decision(kind, seed, monkeypatch):
    monkeypatch.setattr(normal, "FEATURES_PER_CLASS", 0)
    X, y, Z = awkward_sample(kind, seed)
    sample, queries = Sample(X, y), np.vstack([Z, X])
    weights = np.random.default_rng(seed).poisson(1.5, size=(3, len(y)))
    weights[0], weights[1, y == 0] = 1, 0
    scores = RULES["linear"]().fit(Designs(sample, weights)).scores(queries[None])
    for fit, own in enumerate(weights):
        rows = np.repeat(np.arange(len(y)), own)
        expected = naive.raw_scores("linear", X[rows], y[rows], queries, sample.priors)
        assert_same(scores[:, fit], expected, sample, ("linear", fit))
        np.testing.assert_array_equal(decide(scores[:, fit]), decide(naive.finish(expected, sample.priors).T))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("name", "values"), [("parzen", 0.2 * 2 ** (np.arange(16) / 4)), ("knn_volume", np.array([2.0, 3, 8, 30]))]
)
def test_a_ladder_equals_its_rungs(name, values, metric):
    X, y, _ = awkward_sample("integers", seed=1, largest_class=300)
    designs, rule = Designs(Sample(X, y)), RULES[name].parse({"threshold": 0.0})
    together, _ = rule.score_left_out(designs, metric, values[None])
    for rung, value in enumerate(values):
        alone, _ = rule.score_left_out(designs, metric, np.array([[value]]))
        np.testing.assert_allclose(together[:, :, rung], alone[:, :, 0], rtol=1e-9, atol=1e-9)


def test_regularised_fits_are_counted_afresh_for_each_left_out_row():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(14, 3)), np.repeat([0, 1], [4, 10])
    rule, designs = RULES["quadratic"](), Designs(Sample(X, y))
    assert (rule.fit(designs).regularised(), left_out(rule, designs).regularised) == (0, 14)


@pytest.mark.parametrize("name", RULES)
def test_threads_change_nothing(name, monkeypatch):
    monkeypatch.setattr("simcore.rules.threads.SMALLEST_PIECE", 1e5)
    rng = np.random.default_rng(0)
    X, y, Z = rng.normal(size=(700, 24)), np.arange(700) % 2, rng.normal(size=(1, 20001, 24))
    fits = RULES[name]().fit(Designs(Sample(X, y)))
    with limit_threads(1):
        serial = fits.scores(Z)
    with limit_threads(3):
        np.testing.assert_array_equal(fits.scores(Z), serial)


@pytest.mark.parametrize("metric", METRICS)
def test_a_tree_of_boxes_changes_no_score(metric, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = np.round(rng.standard_t(3, size=(5000, 2)), 2), np.arange(5000) % 2
    weights, found = rng.poisson(1.0, size=(4, 5000)), []
    for rows in (100, 10**9):
        monkeypatch.setattr(searching, "TREE_ROWS", rows)
        rule = RULES["knn_volume"].parse({"metric": metric, "k": 40, "threshold": 0.0})
        single, batch = (rule.fit(Designs(Sample(X, y), own)) for own in (weights[:1], weights))
        found.append([single.left_out.scores, single.scores(3 * X[None, :700]), batch.scores(X[None, :70])])
    for with_tree, without in zip(*found, strict=True):
        np.testing.assert_allclose(with_tree, without, rtol=1e-9)


@pytest.mark.parametrize("metric", ["class", "adaptive", "pooled"])
def test_parzen_stretches_its_metric_as_the_twin_does_with_many_features(metric):
    """There a stretch along the query takes no products, unless the query is very near the class's mean."""
    rng = np.random.default_rng(9)
    y = np.repeat([0, 1], 40)
    X = rng.normal(size=(80, 10)) * (1 + y[:, None])
    near_the_mean = X[:40].mean(axis=0) + np.logspace(-8, 0, 32)[:, None] * rng.normal(size=(32, 10))
    Z = np.vstack([rng.normal(size=(32, 10)), near_the_mean])
    sample = Sample(X, y)
    fits = RULES["parzen"].parse({"metric": metric, "size": 0.6, "threshold": 0.0}).fit(Designs(sample))

    def twin(rows, points):
        return naive.raw_scores("parzen", X[rows], y[rows], points, sample.priors, metric=metric, size=0.6)

    np.testing.assert_allclose(fits.scores(Z[None])[:, 0].T[:32], twin(slice(None), Z[:32]), rtol=1e-10)
    np.testing.assert_allclose(fits.scores(Z[None])[:, 0].T[32:], twin(slice(None), Z[32:]), rtol=1e-6)
    left_out = np.vstack([twin(np.arange(80) != row, X[row, None]) for row in range(80)])
    np.testing.assert_allclose(fits.left_out.scores[:, 0].T, left_out, rtol=1e-10)
