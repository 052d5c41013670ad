"""The sorting networks and the sieve, at every length of list and design."""

import numpy as np
import pytest
from naive.rules import vote_counts
from scipy.spatial.distance import cdist

from simcore.data.designs import Designs
from simcore.data.sample import Sample
from simcore.kernels.distances import DesignRows, Queries
from simcore.kernels.jit import ABSENT
from simcore.rules import searching
from simcore.rules.geometry import Geometry
from simcore.rules.merging import merged_copies
from simcore.rules.whitened import LocalMetric, QueriedDesigns, Whitened

SPOILERS = {
    "plain": lambda X: X,
    "integers": lambda X: np.round(2 * X),
    "nearly tied": lambda X: np.round(2 * X) + 1e-6 * np.sin(1e3 * X),
    "sorted": lambda X: X[np.argsort(-np.abs(X[:, 0]))],
    "far clusters": lambda X: X + 1e5 * np.sign(X[:, :1]),
}


@pytest.mark.parametrize("spoil", SPOILERS)
@pytest.mark.parametrize(
    ("n", "dim"), [(2, 1), (9, 3), (65, 2), (333, 17), (2049, 5), (9001, 1), (9001, 2), (20011, 3), (9001, 33)]
)
def test_radii_and_votes_equal_a_full_sort(n, dim, spoil):
    rng = np.random.default_rng([n, dim])
    both = SPOILERS[spoil](rng.normal(size=(n + 700, dim)))
    sample = Sample(both[:n], np.arange(n) * 3 // n if n > 2 else np.arange(2))
    queries, designs = np.vstack([both[n:], both[:3]]) - sample.origin, Designs(sample)
    queried = QueriedDesigns("euclidean", Geometry.of(designs, "euclidean"), designs, queries[None])
    checked = slice(None, None, 13)
    distances = cdist(queries[checked, designs.varies[0]], sample.points[:, designs.varies[0]], "sqeuclidean")
    ordered = np.sort(distances, axis=1)
    for ks in ([1], [2, 8], [9, 16], [17, 50, 64], [300]):
        whitened = queried.whitened(None)
        radii, votes = (
            searching.radii(whitened, np.array([ks]))[0],
            searching.votes(whitened, np.array([ks]), sample.n_classes)[:, 0],
        )
        shells = np.array(searching.shells(whitened, np.array([ks])))[:, 0]
        for rung, k in enumerate(ks):
            radius = ordered[:, min(k, n) - 1, None]
            nearer = distances < radius * (1 - 2e-9)
            within = distances <= radius * (1 + 2e-9)
            expected = [radius[:, 0], (distances * nearer).max(axis=1), nearer.sum(axis=1), within.sum(axis=1)]
            np.testing.assert_allclose(shells[:, rung, checked], expected, rtol=1e-12)
            np.testing.assert_allclose(radii[rung, checked], ordered[:, min(k, n) - 1], rtol=1e-12)
            expected = [vote_counts(row, sample.labels, sample.n_classes, k) for row in distances]
            np.testing.assert_allclose(votes[:, rung, checked].T, expected, atol=1e-9)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("n_weightings", [1, 5])
def test_merging_copies_changes_no_result(monkeypatch, grouped, n_weightings):
    rng = np.random.default_rng(0)
    points = rng.integers(2, size=(1, 900, 4)).astype(float)
    groups = rng.integers(3, size=900).astype(float)
    weights = rng.poisson(1.0, (1, n_weightings, 900)).astype(float)
    rows = DesignRows(points, weights, groups[None], rng.integers(3, size=(1, 900)))
    left_out = np.stack([groups[:50], np.ones(50)], axis=1)[None] if grouped else ABSENT
    queries = Queries(points[:, :50] + rng.integers(2, size=(50, 4)) / 2, ABSENT, ABSENT, left_out)
    whitened = Whitened(rows, LocalMetric(queries, np.zeros((1, 1)), 0.0, None), None)
    ks = np.array([[1, 30, 200]])
    assert merged_copies(rows, grouped).labels.size <= 16 * 3 * (3 if grouped else 1)
    merged = [searching.votes(whitened, ks, 3), *searching.shells(whitened, ks)]
    monkeypatch.setattr(searching, "INDEXED_ROWS", 10**9)
    monkeypatch.setattr(searching, "_spare_rows", lambda *_: 900)
    for found, expected in zip(
        merged, [searching.votes(whitened, ks, 3), *searching.shells(whitened, ks)], strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=1e-9)
