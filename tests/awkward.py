"""Seeded samples of the kinds that break numerical shortcuts."""

import numpy as np

KINDS = ["ragged", "one_feature", "duplicates", "integers", "offset", "tiny", "huge", "mixed_scales"]
KINDS += ["far_queries", "far_row", "wide", "nearly_constant", "lone_row"]


def awkward_sample(kind, seed, largest_class=14):
    """Features and labels sorted by class, and test points."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    counts = rng.integers(5, largest_class + 1, size=2 + seed % 2)
    if kind == "lone_row":
        counts[0] = 1
    dim = {"one_feature": 1, "wide": 33}.get(kind, int(rng.integers(2, 5 if largest_class < 50 else 20)))
    y = np.repeat(np.arange(len(counts)), counts)
    n = len(y)
    labels = np.concatenate([y, rng.integers(len(counts), size=int(rng.integers(3, 20)))])
    both = rng.normal(size=(len(labels), dim)) * (1 + labels[:, None] / 2) + labels[:, None] * 0.7
    if kind == "duplicates":
        both = both[rng.integers(n // 2, size=len(both)) * 2]
    elif kind == "integers":
        both = np.round(both / 1.5)
    elif kind == "offset":
        both += 1e8
    elif kind in ("tiny", "huge"):
        both *= unit_of(kind)
    elif kind == "mixed_scales":
        both *= np.logspace(-8, 8, dim)
    elif kind == "far_queries":
        both[n:] *= np.logspace(1, 6, len(both) - n)[:, None]
    elif kind == "far_row":
        both[2, 0] = 1e7
    elif kind == "nearly_constant":
        both = np.column_stack([both, np.arange(len(both)) == 1, np.full(len(both), 0.1), labels == 0])
    return both[:n], y, both[n:]


def unit_of(kind):
    return {"tiny": 1e-8, "huge": 1e8, "mixed_scales": 1e8}.get(kind, 1.0)


def near_the_boundary(fits, Z):
    """Points ever closer to the first fit's boundary, by bisecting between points that it tells apart."""

    def choice(points):
        return fits.scores(points[None])[:, 0].argmax(axis=0)

    left, right = Z[:40], Z[-40:]
    found = []
    for _ in range(45):
        middle = (left + right) / 2
        as_left = (choice(middle) == choice(left))[:, None]
        left, right = np.where(as_left, middle, left), np.where(as_left, right, middle)
        found.append(middle)
    return np.vstack(found)


# For features that are rounded to integers.
SPOILERS = {
    "plain": lambda X: X,
    "one long axis": lambda X: X * np.where(np.arange(X.shape[1]) == 3, 1e4, 1),
    "lengths of every size": lambda X: X * np.logspace(-25, 5, len(X))[np.argsort(X[:, 0]), None],
    # Every feature is rounded the same way, so that the errors add up.
    "one direction": lambda X: np.abs(X[:, :1]) + 1e-7 * X,
}
