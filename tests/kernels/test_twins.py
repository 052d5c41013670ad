"""Each kernel, called directly, equals its naive twin at sizes on both sides of a vector and a tile."""

import itertools
import os

import numpy as np
import pytest
from naive import kernels as naive
from naive import rules
from numpy.testing import assert_allclose, assert_array_equal

from simcore.kernels import decisions, distances, downdates, factoring, moments, neighbours, passes, whitening
from simcore.kernels.jit import ABSENT
from simcore.kernels.vectors import ROUGH_ERROR

FITS = 2
SIZES = pytest.mark.parametrize(("n", "dim"), [(7, 1), (17, 5), (33, 17), (250, 3)])
CHANGES = [(), ("gains",), ("feature_scales", "left_out"), ("axes", "gains", "left_out")]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def whole_span(n_queries):
    return np.array([0, FITS, 0, n_queries])


def design_and_queries(rng, n, dim, n_weightings, changes, n_queries=35):
    """On a lattice, so that distances tie."""
    points = rng.integers(-3, 4, size=(FITS, n + n_queries, dim)).astype(float)
    weights = rng.poisson(1.0, size=(FITS, n_weightings, n)).astype(float)
    weights[:, :, :2] = 1
    design = distances.DesignRows(
        points[:, :n].copy(), weights, np.arange(float(n))[None], rng.integers(3, size=(1, n))
    )
    shape = (FITS, n_queries, dim)
    optional = {
        "axes": rng.normal(size=shape),
        "gains": rng.random((FITS, n_queries, 1)),
        "feature_scales": 1 + rng.random(shape) / 5,
        "left_out": np.stack([rng.integers(n, size=shape[:2]), rng.uniform(0.8, 1, shape[:2])], axis=2),
    }
    arrays = {name: array if name in changes else ABSENT for name, array in optional.items()}
    return design, distances.Queries(points[:, n:].copy(), **arrays)


@SIZES
@pytest.mark.parametrize("n_weightings", [1, 7])
@pytest.mark.parametrize(("form", "power"), [(distances.SMOOTH, 1.0), (distances.SMOOTH, 0.7), (distances.BALL, 1.0)])
def test_log_kernel_sums(rng, n, dim, n_weightings, form, power):
    for changes in CHANGES:
        design, queries = design_and_queries(rng, n, dim, n_weightings, changes)
        sizes = np.tile(1.1 * dim**0.5 * 2 ** (np.arange(5) / 4), (FITS, 1))
        ladder = distances.KernelLadder(form, power, np.array([[0.2], [0.3]]), sizes, may_square=True)
        out = np.empty((FITS, n_weightings, 5, 35))
        distances.log_kernel_sums(design, queries, ladder, whole_span(35), out)
        for fit, weighting, rung in itertools.product(range(FITS), {0, n_weightings - 1}, (0, 4)):
            squared, scales = naive.squared_distances(design.points[fit], design.groups, queries, fit)
            kernel = (form == distances.SMOOTH, power, ladder.factors[fit, 0], sizes[fit, rung])
            expected = naive.log_kernel_sums(squared * scales, design.weights[fit, weighting], *kernel)
            assert_allclose(out[fit, weighting, rung], expected, atol=1e-8)


def test_the_rough_exponential_keeps_within_its_error():
    """One row lies at the queries, and another, which outweighs it, at every distance up to ten octaves."""
    points = np.sqrt(np.linspace(0, 10, 5000))[:, None, None] * np.array([[0.0], [1.0]])
    design = distances.DesignRows(
        points, np.tile([1.0, 2.0**20], (5000, 1, 1)), np.zeros((1, 2)), np.zeros((1, 2), int)
    )
    queries = distances.Queries(np.zeros((1, 1, 1)))
    sizes = np.full(5000, np.log(4) ** -0.5)
    out, errors = np.empty((2, 1, 5000, 1))
    distances.rough_log_sums(design, np.array([0, 2]), queries, sizes, np.array([0, 5000, 0, 1]), out, errors)
    assert_allclose(out[0], np.log1p(2 ** (20 - points[:, 1] ** 2)), rtol=0, atol=ROUGH_ERROR)


@SIZES
@pytest.mark.parametrize("n_point_sets", [1, FITS])
def test_median_spreads(rng, n, dim, n_point_sets):
    weights = rng.poisson(1.0, size=(FITS, n)) + (np.arange(n) == 0) * 1.0
    for scale in (1.0, 0.3, 0.0):  # ever more rows are at the medians
        points = np.round(scale * rng.normal(size=(n_point_sets, n, dim)))
        columns = points.swapaxes(1, 2).copy()
        lengths = np.empty((FITS, n))
        distances.lengths_from_medians(columns, columns.argsort(axis=2), weights, lengths)
        spreads = np.empty(FITS)
        distances.typical_lengths(lengths, lengths.argsort(axis=1), weights, spreads)
        held = points[-1].repeat(weights[-1].astype(int), axis=0)
        expected = np.linalg.norm(held - np.median(held, axis=0), axis=1)
        assert spreads[-1] == pytest.approx(np.median(expected) or expected.mean() or 1.0)


@SIZES
@pytest.mark.parametrize("n_weightings", [1, 19])
@pytest.mark.parametrize("changes", CHANGES)
def test_nearest(rng, n, dim, n_weightings, changes):
    design, queries = design_and_queries(rng, n, dim, n_weightings, changes)
    ks = np.array([[1, 4, 9], [2, 3, 20]])
    votes = np.empty((3, FITS, n_weightings, 3, 35))
    shells = np.empty((4, *votes.shape[1:]))
    spare = n if n_weightings > 1 else 0
    neighbours.nearest(design, neighbours.NO_INDEX, queries, ks, spare, True, whole_span(35), votes)
    neighbours.nearest(design, neighbours.NO_INDEX, queries, ks, spare, False, whole_span(35), shells)
    for fit in range(FITS):
        squared, _ = naive.squared_distances(design.points[fit], design.groups, queries, fit)
        for weighting, rung, query in itertools.product({0, n_weightings - 1}, range(3), range(0, 35, 2)):
            rows = np.repeat(np.arange(n), design.weights[fit, weighting].astype(int) * (squared[query] < np.inf))
            k = ks[fit, rung]
            assert_allclose(shells[:, fit, weighting, rung, query], naive.shell(squared[query, rows], k))
            expected = rules.vote_counts(squared[query, rows], design.labels[0, rows], 3, k)
            assert_allclose(votes[:, fit, weighting, rung, query], expected, atol=1e-9)


@pytest.mark.parametrize(("n", "dim"), [(300, 13), (700, 70), (4500, 12)])
@pytest.mark.parametrize("changes", CHANGES)
def test_nearest_with_enough_rows_and_queries_for_integers(rng, n, dim, changes):
    design, queries = design_and_queries(rng, n, dim, 1, changes, n_queries=260)
    design.points[1] += 1e-5 * rng.normal(size=(n, dim))  # the second fit's ties become close calls
    ks = np.array([[1, 6], [2, 5]])
    votes = np.empty((3, FITS, 1, 2, 260))
    radii = np.empty((1, *votes.shape[1:]))
    neighbours.nearest(design, neighbours.NO_INDEX, queries, ks, 0, True, whole_span(260), votes)
    neighbours.nearest(design, neighbours.NO_INDEX, queries, ks, 0, False, whole_span(260), radii)
    checked = distances.Queries(*(array if array is ABSENT else array[:, ::7] for array in queries))
    for fit in range(FITS):
        squared, _ = naive.squared_distances(design.points[fit], design.groups, checked, fit)
        rows = np.repeat(np.arange(n), design.weights[fit, 0].astype(int))
        for rung, k in enumerate(ks[fit]):
            assert_allclose(radii[0, fit, 0, rung, ::7], np.sort(squared[:, rows])[:, k - 1], rtol=1e-12)
            expected = [rules.vote_counts(each[rows], design.labels[0, rows], 3, k) for each in squared]
            assert_allclose(votes[:, fit, 0, rung, ::7].T, expected, atol=1e-9)


@SIZES
@pytest.mark.parametrize("full", [True, False])
def test_class_moments(rng, n, dim, full):
    points = rng.normal(size=(n, dim))
    weights = rng.poisson(1.0, size=(FITS, n)).astype(float)
    bounds = np.array([0, 2, n])
    weights[:, bounds[:2]] += 1
    means = np.zeros((FITS, 2, dim))
    scatter = np.zeros((FITS, 2, dim if full else 1, dim))
    moments.class_moments(points[None], bounds, weights, full, means, scatter)
    for fit, c in itertools.product(range(FITS), range(2)):
        rows = np.arange(bounds[c], bounds[c + 1])
        mean, matrix = naive.moments(points[rows.repeat(weights[fit, rows].astype(int))])
        assert_allclose(means[fit, c], mean, atol=1e-12)
        assert_allclose(scatter[fit, c], matrix if full else [np.diag(matrix)], atol=1e-10)


def test_varying_features(rng):
    groups = np.arange(12) // 2
    for _ in range(40):
        points = (rng.random((12, 3)) < 0.15).astype(float)
        held = rng.random(12) < 0.7
        held[[0, 11]] = True
        varies = np.zeros((1, 3), bool)
        sole_source = np.zeros((1, 6), bool)
        moments.varying_features(points[None], groups, held[None].astype(float), varies, sole_source)
        expected = naive.varying_features(points[held], groups[held], 6)
        assert_array_equal(varies[0], expected[0])
        assert_array_equal(sole_source[0], expected[1])


@pytest.mark.parametrize(("n", "shrinkage"), [(30, 0.0), (4, 0.0), (4, 0.3)])
def test_factorise(rng, n, shrinkage):
    _, scatter = naive.moments(rng.normal(size=(n, 7)))
    variances = rng.uniform(1, 2, (1, 7))
    varies = np.arange(7) != 2
    covariances = factoring.Covariances(
        scatter[None, None], np.array([[n - 1.0]]), variances, variances, varies[None], np.zeros((1, 1), bool)
    )
    out = factoring.Factors(np.zeros((1, 1, 7, 7)), np.zeros((1, 1)), np.zeros((1, 1)), np.zeros(1, bool))
    factoring.factorise(covariances, shrinkage, out)
    matrix, regularised = naive.used_covariance(scatter[varies][:, varies] / (n - 1), variances[0, varies], shrinkage)
    whitener = out.whiteners[0, 0, varies]
    assert_allclose(whitener @ whitener.T, np.linalg.inv(matrix), atol=1e-10)
    assert not out.whiteners[0, 0, ~varies].any()
    assert out.log_dets[0, 0] == pytest.approx(rules.log_det(matrix))
    assert out.regularised[0] == regularised
    spread = np.sqrt(np.diag(matrix))
    assert out.eigenvalue_bounds[0, 0] <= np.linalg.eigvalsh(matrix / np.outer(spread, spread))[0]


@SIZES
@pytest.mark.parametrize("n_point_sets", [1, FITS])
def test_whitening_and_lengths(rng, n, dim, n_point_sets):
    points = rng.normal(size=(n_point_sets, n, dim))
    centres = rng.normal(size=(FITS, 3, dim))
    whiteners = np.triu(rng.normal(size=(FITS, 3, dim, dim)))
    white = np.empty((FITS, n, dim))
    whitening.whiten(points, centres[:, 0].copy(), whiteners[:, 0].copy(), white)
    assert_allclose(white, (points - centres[:, :1]) @ whiteners[:, 0], atol=1e-12)
    whitening.whiten(points, centres[:, 0].copy(), whiteners[:, 0, :1].copy(), white)
    assert_allclose(white, (points - centres[:, :1]) * whiteners[:, 0, :1])
    lengths = np.empty((3, FITS, n))
    for maps in (whiteners, whiteners[:, :1].copy()):
        whitening.squared_lengths(points, centres, maps, whole_span(n), lengths)
        expected = naive.squared_lengths(points[-1], centres[-1], np.broadcast_to(maps[-1], (3, dim, dim)))
        assert_allclose(lengths[:, -1], expected)


@SIZES
def test_single_passes(rng, n, dim):
    features = rng.normal(size=(n, dim))
    origin = rng.normal(size=dim)
    assert passes.sum_of_squares(features.ravel()) == pytest.approx(np.sum(features**2))
    order = rng.permutation(n)
    shifted = np.empty((n, dim))
    passes.shift(features, order, origin, shifted)
    assert_array_equal(shifted, features[order] - origin)
    axes = rng.normal(size=(FITS, 2, dim))
    centres = rng.normal(size=(FITS, 3, 2))
    lengths = np.empty((3, FITS, n))
    passes.projected_lengths(features[None], origin, axes, centres, whole_span(n), lengths)
    assert_allclose(lengths[:, 1], naive.squared_lengths((features - origin) @ axes[1].T, centres[1], [np.eye(2)] * 3))


@pytest.mark.parametrize("metric", ["pooled", "class"])
def test_downdates(rng, metric):
    y = np.repeat([0, 1], [8, 11])
    X = rng.normal(size=(19, 3))
    sizes = np.array([[8.0, 11.0]])
    divisors = sizes - 1 if metric == "class" else np.array([[17.0]])
    matrices, _ = rules.metric_matrices(X, y, 2, metric)
    means = np.array([X[y == c].mean(axis=0) for c in range(2)])

    def to_means(points):
        return np.array([[rules.squared(points - means[c], matrices[c])] for c in range(2)])

    needs_refit = np.zeros((1, 19), bool)
    factors = np.empty((4, 1, 19))
    downdates.downdate(
        y[None], np.ones((1, 19)), sizes, divisors, 0 * divisors + 0.1, to_means(X), needs_refit, factors
    )
    changes = np.log(factors[downdates.RETAINED]) - 3 * np.log(factors[downdates.SCALE])
    out = np.empty((2, 1, 19))
    between_means = to_means(means) if metric == "pooled" else ABSENT
    downdates.left_out_lengths(y[None], factors, changes, to_means(X), between_means, out)
    assert not needs_refit.any()
    assert_allclose(out[:, 0].T, [naive.left_out_lengths(X, y, row, metric) for row in range(19)])


@pytest.mark.parametrize("n", [5, 16, 37])
def test_decisions_and_posteriors(rng, n):
    labels = rng.integers(3, size=n)
    scores = np.round(rng.normal(size=(3, n)) + (labels == np.arange(3)[:, None]))
    winners = rules.winners(scores.T).T
    out = np.empty((3, n))
    decisions.decide(scores, out)
    assert_array_equal(out, winners / winners.sum(axis=0))
    chosen = np.empty(n, np.int64)
    decisions.first_chosen(out, chosen)
    assert_array_equal(chosen, winners.argmax(axis=0))
    decisions.softmax(scores, 0.5, out)
    assert_allclose(out.T, rules.posteriors(scores.T, 0.5), rtol=1e-9)
    errors, ties = np.empty((2, 1, n))
    for rejecting in (False, True):
        decisions.count_errors(scores[:, None], labels.astype(float), rejecting, errors, ties)
        assert_allclose(errors[0], rules.errors(scores.T, labels, rejecting))
        assert_array_equal(ties[0], winners.sum(axis=0) > 1)
    votes = rng.uniform(1, 5, (3, n))
    class_weights = np.array([0.5, 1.0, 2.0])
    expected = np.log(votes * class_weights[:, None] / (class_weights @ votes))
    decisions.log_vote_fractions(votes, class_weights)
    assert_allclose(votes, expected)


def test_best_temperature(rng):
    labels = rng.integers(3, size=37)
    scores = 5 * (rng.normal(size=(3, 37)) + (labels == np.arange(3)[:, None]))
    weights = rng.random(37)
    found = decisions.best_temperature(scores, labels.astype(float), weights)
    assert found == pytest.approx(naive.best_temperature(scores, labels, weights), rel=1e-5)


def test_read_only_arrays_may_stand_in_a_named_tuple(rng):
    design, _ = design_and_queries(rng, 9, 2, 1, ())
    design.points.flags.writeable = False
    assert neighbours.build_index(design, False).summary.n_members == (design.weights[0] > 0).sum()


@pytest.mark.skipif(os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="only the bounds-checked build can tell")
def test_bounds_checking_sees_vectors_and_indices():
    """Each output is too short, but lies within a larger array in case nothing checks."""
    with pytest.raises(IndexError):
        decisions.decide(np.zeros((2, 5)), np.zeros(100)[:8].reshape(2, 4))
    with pytest.raises(IndexError):
        varies = np.zeros((1, 100), bool)[:, :1]
        moments.varying_features(np.eye(2)[None], np.arange(2), np.ones((1, 2)), varies, np.zeros((1, 2), bool))
