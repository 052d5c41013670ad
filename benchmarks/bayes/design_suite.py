"""Random problems, on which the combination is fitted. None of them is in the held-out suite."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from scipy.stats import multivariate_t, special_ortho_group

from simcore.kernels.jit import Array


class Drawn(NamedTuple):
    X: Array
    y: Array
    bayes_error: float


def _shapes(rng: np.random.Generator, dim: int, count: int) -> list[Array]:
    kind, strength = rng.choice(["tied", "scaled", "axes", "free"], p=[0.4, 0.2, 0.2, 0.2]), rng.uniform(0.3, 2.2)
    spread = strength / np.sqrt(dim)
    if kind in ("tied", "scaled"):
        return [np.eye(dim) * np.exp(spread * rng.normal() * (kind == "scaled")) for _ in range(count)]
    turns = [special_ortho_group.rvs(dim, random_state=rng) if kind == "free" else np.eye(dim) for _ in range(count)]
    return [turn * np.exp(1.5 * spread * rng.normal(size=dim)) @ turn.T for turn in turns]


def _disguise(rng: np.random.Generator, dim: int) -> Callable[[Array], Array]:
    """An invertible map, which leaves the Bayes error as it is."""
    turn = special_ortho_group.rvs(dim, random_state=rng) if rng.random() < 0.5 else np.eye(dim)
    mixing = special_ortho_group.rvs(dim, random_state=rng) * np.exp(0.6 * rng.normal(size=dim))
    mixing = mixing.T @ special_ortho_group.rvs(dim, random_state=rng) if rng.random() < 0.25 else np.eye(dim)
    bend, (source, target) = rng.uniform(0.5, 1.5) * (rng.random() < 0.15), rng.permutation(dim)[:2]
    skews = rng.uniform(-0.7, 0.7, dim) if rng.random() < 0.2 else None
    units = 10 ** rng.uniform(-1.5, 1.5, dim) if rng.random() < 0.3 else 1.0

    def apply(X: Array) -> Array:
        X = X.copy()
        X[:, target] += 2 * bend * np.sin(X[:, source] / 1.5)
        X = X @ turn @ mixing
        return (X if skews is None else np.sinh(np.arcsinh(X / X.std(axis=0) * 2) * 1.2 + 2 * skews)) * units

    return apply


def draw(seed: int) -> Drawn:
    rng = np.random.default_rng([1, seed])
    dim = int(np.exp(rng.uniform(np.log(2), np.log(20 if rng.random() < 0.85 else 64))))
    n_classes = rng.choice([2, 3, 4, 6], p=[0.7, 0.18, 0.07, 0.05])
    priors = rng.dirichlet(np.full(n_classes, 4.0)) if rng.random() < 0.25 else np.full(n_classes, 1 / n_classes)
    size = min(np.exp(rng.uniform(np.log(25), np.log(900))) * n_classes, 2400)
    modes = 1 if rng.random() < 0.55 else rng.choice([2, 3, 4, 8], p=[0.5, 0.25, 0.15, 0.1])
    count, span = n_classes * modes, rng.integers(1, min(dim, 6) + 1)
    means = np.zeros((count, dim))
    means[:, :span] = rng.normal(size=(count, span))
    gaps = np.linalg.norm(means[:, None] - means, axis=2) + np.diag(np.full(count, np.inf))
    means *= rng.uniform(0.3, 4.5) / gaps.min(axis=1).mean()
    tails = rng.uniform(2.5, 8) if rng.random() < 0.25 else 1e6
    parts = [multivariate_t(mean, shape, tails) for mean, shape in zip(means, _shapes(rng, dim, count), strict=True)]
    weights = rng.dirichlet(np.full(modes, 6.0), n_classes)
    # Each class draws from its own components, or in part from the others', up to pure noise.
    confusion = rng.choice([0, rng.uniform(0, 0.4), 1], p=[0.85, 0.08, 0.07])
    masses = (1 - confusion) * np.kron(np.eye(n_classes), np.ones(modes)) * weights.ravel()
    masses += confusion * weights.ravel() / n_classes

    def sample(counts: Array) -> Array:
        numbers = [rng.multinomial(n, own) for n, own in zip(counts, masses, strict=True)]
        return np.vstack(
            [part.rvs(n, rng).reshape(n, dim) for own in numbers for part, n in zip(parts, own, strict=True) if n]
        )

    counts = np.maximum(np.round(priors * size).astype(int), 5)
    priors = counts / counts.sum()
    test = sample(np.round(priors * 12_000).astype(int))
    densities = np.array([part.logpdf(test) for part in parts])
    posteriors = (masses * priors[:, None]) @ softmax(densities, axis=0)
    bayes_error = 1 - (posteriors.max(axis=0) / posteriors.sum(axis=0)).mean()
    return Drawn(_disguise(rng, dim)(sample(counts)), np.repeat(np.arange(n_classes), counts), float(bayes_error))
