"""The peers that no library offers: our methods in well-vectorised NumPy. Scores are [..., point, class]."""

from collections.abc import Callable

import numpy as np

from simcore.kernels.jit import Array

KS = np.unique(np.round(2 ** (np.arange(25) / 4))).astype(int)


def members(y: Array) -> Array:
    return (y[:, None] == np.arange(y.max() + 1)).astype(float)


def squared_distances(Z: Array, X: Array) -> Array:
    distances = Z @ (-2 * X).swapaxes(-1, -2)
    distances += (Z**2).sum(axis=-1)[..., None]
    distances += (X**2).sum(axis=-1)[..., None, :]
    return distances


def moments(X: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Counts, means and scatter matrices under weights[fit, row]."""
    counts = weights.sum(axis=1)
    means = weights @ X / counts[:, None]
    products = (weights @ (X[:, :, None] * X[:, None]).reshape(len(X), -1)) if len(weights) > 1 else (X.T * weights) @ X
    return (
        counts,
        means,
        products.reshape(-1, *X.shape[1:] * 2) - counts[:, None, None] * means[:, :, None] * means[:, None],
    )


def whiteners(covariances: Array) -> tuple[Array, Array]:
    factors = np.linalg.cholesky(covariances)
    return np.linalg.inv(factors).swapaxes(-1, -2), 2 * np.log(np.diagonal(factors, axis1=-2, axis2=-1)).sum(axis=-1)


def normal_scores(X: Array, y: Array, weights: Array, Z: Array, pooled: bool) -> Array:
    parts = [moments(X[y == c], weights[:, y == c]) for c in range(y.max() + 1)]
    log_priors = np.log(np.bincount(y))
    if pooled:
        counts, means, scatter = map(np.array, zip(*parts, strict=True))
        slopes = np.linalg.solve(
            scatter.sum(axis=0) / (counts - 1).sum(axis=0)[:, None, None], means.transpose(1, 2, 0)
        )
        return Z @ slopes + (log_priors - np.einsum("cfd,fdc->fc", means, slopes) / 2)[:, None]
    scores = []
    for counts, means, scatter in parts:
        turn, log_det = whiteners(scatter / (counts - 1)[:, None, None])
        white = Z @ turn - means[:, None] @ turn
        scores.append(np.einsum("fqd,fqd->fq", white, white) + log_det[:, None])
    return log_priors - np.stack(scores, axis=2) / 2


def normal_left_out(X: Array, y: Array, pooled: bool) -> Array:
    own, counts, rows = members(y), np.bincount(y), np.arange(len(y))
    means, growth = own.T @ X / counts[:, None], (counts / (counts - 1))[y]
    residuals = X - means[y]
    if pooled:
        turn, divisor = whiteners(residuals.T @ residuals)[0], len(y) - len(counts) - 1
        lengths, centres = squared_distances(X @ turn, means @ turn), means @ turn
        home = lengths[rows, y]
        along = (home[:, None] + lengths - squared_distances(centres, centres)[y]) / 2
        lengths += (growth / (1 - growth * home))[:, None] * along**2
        lengths[rows, y] = growth**2 * home / (1 - growth * home)
        return np.log(counts) - divisor * lengths / 2
    scores = np.empty(own.shape)
    for c, count in enumerate(counts):
        inside = residuals[y == c]
        turn, log_det = whiteners(inside.T @ inside / (count - 1))
        white = (X - means[c]) @ turn
        lengths = np.einsum("qd,qd->q", white, white)
        home, scale = lengths[y == c], (count - 2) / (count - 1)
        kept = 1 - count * home / (count - 1) ** 2
        lengths[y == c] = scale * (count / (count - 1)) ** 2 * home / kept + np.log(kept) - X.shape[1] * np.log(scale)
        scores[:, c] = np.log(count) - (lengths + log_det) / 2
    return scores


def _nearest(distances: Array, count: int) -> Array:
    if count >= distances.shape[-1] // 2:
        return np.argsort(distances, axis=-1)[..., :count]
    rows = np.argpartition(distances, count - 1, axis=-1)[..., :count]
    return np.take_along_axis(rows, np.argsort(np.take_along_axis(distances, rows, -1), axis=-1), -1)


def kernel_sums(distances: Array, weights: Array, size: float) -> Array:
    """[fit, point] log sums, from distances[fit or none, point, row]."""
    least = distances.min(axis=-1, keepdims=True)
    values = np.exp((least - distances) / (2 * size**2))
    sums = weights @ values.T if values.ndim == 2 else (values @ weights[:, :, None])[..., 0]
    return np.log(sums / weights.sum(axis=1, keepdims=True) + 1e-300) - least[..., 0] / (2 * size**2)


def kth_radii(distances: Array, weights: Array, k: int) -> Array:
    if len(weights) == 1 or distances.ndim == 3:
        distances = distances.reshape(-1, *distances.shape[-2:])
        copies = [np.repeat(own, counts.astype(int), axis=1) for own, counts in zip(distances, weights, strict=True)]
        return np.array([np.partition(own, k - 1, axis=1)[:, k - 1] for own in copies])
    rows = _nearest(distances, 2 * k + 25)
    held = np.cumsum(weights.astype(np.int16)[:, rows], axis=2, dtype=np.int16)
    return np.take_along_axis(distances, rows, 1)[np.arange(len(rows)), (held < k).sum(axis=2)]


def votes(distances: Array, y: Array, weights: Array, k: int) -> Array:
    if len(weights) == 1 and (weights == 1).all():
        return members(y)[np.argpartition(distances, k - 1, axis=1)[:, :k]].sum(axis=1)[None]
    rows = _nearest(distances, 2 * k + 25)
    held = np.minimum(np.cumsum(weights.astype(np.int16)[:, rows], axis=2, dtype=np.int16), k)
    return (
        np.diff(held, axis=2, prepend=0).swapaxes(0, 1).astype(np.float32) @ members(y).astype(np.float32)[rows]
    ).swapaxes(0, 1)


def class_distances(own: Array, weights: Array, Z: Array, metric: str) -> tuple[Array, Array]:
    if metric == "euclidean":
        return squared_distances(Z, own), np.zeros((1, 1))
    counts, _, scatter = moments(own, weights)
    turn, log_det = whiteners(scatter / (counts - 1)[:, None, None])
    return squared_distances(Z @ turn, own @ turn), log_det[:, None]


def fixed_scores(
    name: str, X: Array, y: Array, weights: Array, Z: Array, metric: str = "euclidean", value: float = 0
) -> Array:
    """[fit, point, class] at fixed tuning values. The classes are equally likely."""
    if name in ("linear", "quadratic"):
        return normal_scores(X, y, weights, Z, name == "linear")
    if len(Z) > (step := max(64, 200_000 // len(X) // (len(weights) if metric == "class" else 1))) and (
        len(weights) == 1 or metric != "class"
    ):
        return np.concatenate(
            [fixed_scores(name, X, y, weights, Z[i : i + step], metric, value) for i in range(0, len(Z), step)], axis=1
        )
    if name == "knn_vote":
        return votes(squared_distances(Z, X), y, weights, int(value))
    scores = []
    for c in range(y.max() + 1):
        own = weights[:, y == c]
        distances, log_det = class_distances(X[y == c], own, Z, metric)
        if name == "parzen":
            scores.append(kernel_sums(distances, own, value) - log_det / 2 / (1 + value**2))
        else:
            radii = np.maximum(kth_radii(distances, own, int(value)), 1e-13)
            scores.append(-X.shape[1] / 2 * np.log(radii) - log_det / 2 - np.log(own.sum(axis=1))[:, None])
    return np.stack(scores, axis=2)


def decisions(scores: Array) -> Array:
    best = scores >= scores.max(axis=-1, keepdims=True) - 1e-9
    return best / best.sum(axis=-1, keepdims=True)


def errors(scores: Array, y: Array) -> Array:
    best = scores >= scores.max(axis=-1, keepdims=True) - 1e-9
    return 1 - best[..., np.arange(len(y)), y] / best.sum(axis=-1)


def plus_632(score: Callable[[Array], Array], y: Array, draws: Array) -> float:
    own, wrong, absent = score(np.ones((1, len(y))))[0], errors(score(draws), y), draws == 0
    apparent, times = errors(own, y).mean(), absent.sum(axis=0)
    out_of_bag = np.mean((wrong * absent).sum(axis=0)[times > 0] / times[times > 0])
    chance = np.bincount(y) / len(y) @ (1 - decisions(own).mean(axis=0))
    excess = min(out_of_bag, chance) - apparent
    rate = excess / (chance - apparent) if excess > 0 else 0
    return 0.368 * apparent + 0.632 * out_of_bag + excess * 0.368 * 0.632 * rate / (1 - 0.368 * rate)


def _left_out_distances(X: Array, y: Array, c: int, metric: str) -> tuple[Array, Array]:
    own, count = X[y == c], np.sum(y == c)
    log_det = np.zeros(len(X))
    if metric == "class":
        turn, log_det[:] = whiteners(np.atleast_2d(np.cov(own.T)))
        X = (X - own.mean(axis=0)) @ turn
        own = X[y == c]
    distances = squared_distances(X, own)
    inner = distances[y == c]
    if metric == "class":
        lengths, pull, scale = (own**2).sum(axis=1), count / (count - 1) ** 2, (count - 2) / (count - 1)
        inner = scale * (inner + (pull / (1 - pull * lengths))[:, None] * (own @ own.T - lengths[:, None]) ** 2)
        log_det[y == c] += np.log(1 - pull * lengths) - X.shape[1] * np.log(scale)
    np.fill_diagonal(inner, np.inf)
    distances[y == c] = inner
    return distances, log_det


def _ladder(name: str, X: Array, y: Array, metric: str) -> tuple[Array, Array]:
    """Two classes: the values, and [value, point] left-out margins of the first class over the second."""
    dim, least = X.shape[1], np.bincount(y).min()
    values = KS[(1 + (name == "knn_volume") <= KS) & (least > KS)]
    if name == "knn_vote":
        distances = squared_distances(X, X)
        np.fill_diagonal(distances, np.inf)
        return values, np.cumsum(1 - 2 * y[_nearest(distances, values[-1])], axis=1)[:, values - 1].T
    if name == "parzen":
        spread = np.median(np.linalg.norm(X - np.median(X, axis=0), axis=1)) / dim**0.5 if metric == "euclidean" else 1
        values = spread * (len(y) / 2) ** (-1 / (dim + 4)) * 2 ** (np.arange(-6, 10) / 4)
    scores = []
    for c in range(2):
        (distances, log_det), counts = _left_out_distances(X, y, c, metric), np.sum(y == c) - (y == c)
        if name == "parzen":
            nearest = distances.min(axis=1)
            distances -= nearest[:, None]
            sums = np.array([np.exp(distances * (-0.5 / size**2)).sum(axis=1) for size in values])
            scores.append(
                np.log(sums / counts) - nearest / (2 * values[:, None] ** 2) - log_det / 2 / (1 + values[:, None] ** 2)
            )
        else:
            scores.append(-dim / 2 * np.log(np.sort(distances, axis=1)[:, values - 1].T) - log_det / 2 - np.log(counts))
    return values, scores[0] - scores[1]


def tune(name: str, X: Array, y: Array) -> tuple[float, str, float, float]:
    """The least leave-one-out error, and its metric, size or k, and threshold. It never widens the ladder."""
    found = []
    for metric in ("euclidean",) if name == "knn_vote" else ("euclidean", "class"):
        values, margins = _ladder(name, X, y, metric)
        if name == "knn_vote":
            wrong, shifts = ((1 + np.sign(margins) * (2 * y - 1)) / 2).sum(axis=1), np.zeros(len(values))
        else:
            order = np.argsort(-margins, axis=1)
            turns = np.take_along_axis(-margins, order, 1)
            edges = np.column_stack([turns[:, 0] - 2, turns, turns[:, -1] + 2])
            middles = (edges[:, 1:] + edges[:, :-1]) / 2
            counts = np.sum(y == 0) + np.cumsum(np.column_stack([0 * values, 2 * y[order] - 1]), axis=1)
            wrong = counts.min(axis=1)
            shifts = middles[
                np.arange(len(values)), np.where(counts == wrong[:, None], np.abs(middles), np.inf).argmin(axis=1)
            ]
        best = len(values) - 1 - wrong[::-1].argmin()
        found.append((wrong[best] / len(y), metric, values[best], shifts[best]))
    return min(found, key=lambda each: each[0])
