"""The neighbour rules' decisions as a race between the classes, which `kernels.neighbours.race` runs."""

import numpy as np

from simcore.kernels import neighbours
from simcore.kernels.distances import DesignRows, Queries
from simcore.kernels.jit import ABSENT, Array
from simcore.kernels.vectors import LANES32
from simcore.rules import volumes
from simcore.rules.interface import decide
from simcore.rules.searching import TREE_ROWS
from simcore.rules.threads import over_spans
from simcore.rules.tuned import RoughDecisions
from simcore.rules.whitened import QueriedDesigns, Whitened
from simcore.rules.wide import WideGeometry

FEWEST_QUERIES = 600  # over all the fits, from which a race saves more than its calls cost
MOST_ROWS = 4096  # with more, the sieve of a search is quicker
SMALLEST_SCALE = 1e-6


def race_pays(queried: QueriedDesigns) -> bool:
    """Not where rows tie, since most calls would be close."""
    geometry = queried.geometry
    sample = geometry.sample
    n_queries = queried.points.shape[1]
    if n_queries < LANES32 or len(queried.designs) * n_queries < FEWEST_QUERIES:
        return False
    has_axes_by_class = geometry.per_class and isinstance(geometry, WideGeometry)
    return sample.size <= min(MOST_ROWS, TREE_ROWS << sample.dim) and not (has_axes_by_class or sample.has_ties)


def _joined(by_class: list[Whitened], queried: QueriedDesigns) -> tuple[DesignRows, Queries]:
    """The rows of all classes, each in its own coordinates; and the queries in each class's."""
    sample = queried.geometry.sample
    points = np.concatenate([each.rows.points for each in by_class], axis=1)
    rows = DesignRows(points, queried.designs.weights[:, None], sample.groups.astype(np.float64), sample.labels)
    by_field = zip(*(each.metric.queries for each in by_class), strict=True)
    return rows, Queries(*(ABSENT if arrays[0] is ABSENT else np.concatenate(arrays) for arrays in by_field))


def _run(queried: QueriedDesigns, by_matrix: list[Whitened], quotas: Array, scales: Array) -> RoughDecisions:
    geometry = queried.geometry
    sample = geometry.sample
    rows, queries = (
        _joined(by_matrix, queried) if geometry.per_class else (by_matrix[0].rows, by_matrix[0].metric.queries)
    )
    race = neighbours.Race(
        sample.bounds, quotas.astype(np.int64, "C"), scales.astype(np.float32, "C"), geometry.per_class
    )
    shape = (len(quotas), queried.points.shape[1])
    rough = RoughDecisions(np.zeros((sample.n_classes, *shape)), np.zeros(shape, bool))
    over_spans(
        lambda span: neighbours.run_race(rows, queries, race, span, *rough),
        *shape,
        work_per_query=sample.size * (rows.points.shape[2] + 4) / 2,
    )
    return rough


def by_volume(queried: QueriedDesigns, ks: Array, offsets: Array) -> RoughDecisions | None:
    """A score falls with the k-th radius, by one law for all classes. So a class's head start scales its radius."""
    geometry = queried.geometry
    counts = queried.designs.counts
    if counts.min() < 2 or not geometry.dims.all():
        return None
    labels = range(counts.shape[1]) if geometry.per_class else [None]
    by_matrix = [queried.whitened(label) for label in labels]
    levels = volumes.log_densities_at_unit_radius(queried, ks, [each.metric for each in by_matrix])
    levels += offsets.T[:, :, None]
    scales = np.exp((levels - levels.max(axis=0)) * (2 / geometry.dims))
    if scales.min() < SMALLEST_SCALE:
        return None
    return _run(queried, by_matrix, np.minimum(ks, counts)[:, None], scales)


def _two_class_quotas(ks: Array, vote_weights: Array) -> Array:
    """[fit, heat, class]. The first class has v of the k votes or more just if its v-th row precedes the other's k − v + 1-th.

    One heat is for the votes with which it wins. If a tie is possible, another is for those with which it does not lose.
    """
    balanced = np.round(ks * vote_weights[1] / vote_weights.sum())
    with np.errstate(divide="ignore"):
        first_share = decide(np.log(np.array([balanced, ks - balanced]) * vote_weights[:, None, None]))[0]
    votes = balanced + (np.hstack([first_share < 1, first_share == 0]) if 0.5 in first_share else first_share < 1)
    return np.stack([votes, ks - votes + 1], axis=2)


def by_vote(queried: QueriedDesigns, ks: Array) -> RoughDecisions | None:
    """For two classes, or for the nearest neighbour alone."""
    sample = queried.geometry.sample
    counts = queried.designs.counts
    if not counts.all():
        return None
    if ks.max() == 1:
        quotas = np.ones((len(ks), 1, sample.n_classes))
    elif sample.n_classes == 2:
        quotas = _two_class_quotas(np.minimum(ks, counts.sum(axis=1, keepdims=True)), sample.priors / sample.shares)
    else:
        return None
    return _run(queried, [queried.whitened(None)], quotas, np.ones((sample.n_classes, len(ks), 1)))
