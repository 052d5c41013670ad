"""The neighbour rules' decisions as a race between the classes, which `kernels.neighbours.race` runs."""

import numpy as np

from simcore.kernels import neighbours
from simcore.kernels.jit import Array
from simcore.kernels.vectors import LANES32
from simcore.rules import volumes
from simcore.rules.deciding import RoughDecisions
from simcore.rules.interface import decide
from simcore.rules.searching import TREE_ROWS
from simcore.rules.threads import over_spans
from simcore.rules.whitened import QueriedDesigns, Whitened

# A race saves more than its calls cost from so many pairs of a query and a row. A query counts for no more rows than these.
FEWEST_PAIRS = 400_000
MOST_COUNTED_ROWS = 400
ROWS_PER_RANK = 200  # with more, a search sorts so few of them that it is quicker; but k = 1 needs no counting
MOST_FEATURES = 64  # with more, too many calls are close
SMALLEST_SCALE = 1e-6


def _race_pays(queried: QueriedDesigns, ks: Array) -> bool:
    """Not where rows tie, since most calls would be close; nor where a tree skips most rows."""
    geometry = queried.geometry
    sample = geometry.sample
    n_queries = queried.points.shape[1]
    if n_queries < LANES32 or len(ks) * n_queries * min(sample.size, MOST_COUNTED_ROWS) < FEWEST_PAIRS:
        return False
    if sample.dim > MOST_FEATURES or sample.size >= TREE_ROWS << sample.dim or sample.has_ties:
        return False
    counts = queried.designs.counts
    is_countable = counts.min() >= 2 and counts.max() <= neighbours.HEAVIEST_CLASS
    return is_countable and (ks.max() == 1 or sample.size <= ROWS_PER_RANK * ks.mean())


def _run(queried: QueriedDesigns, whitened: Whitened, quotas: Array, scales: Array) -> RoughDecisions:
    geometry = queried.geometry
    sample = geometry.sample
    race = neighbours.Race(
        sample.bounds, quotas.astype(np.int64, "C"), scales.astype(np.float32, "C"), geometry.per_class
    )
    shape = (len(quotas), queried.points.shape[1])
    rough = RoughDecisions(np.zeros((sample.n_classes, *shape)), np.zeros(shape, bool))
    over_spans(
        lambda span: neighbours.run_race(whitened.rows, whitened.metric.queries, race, span, *rough),
        *shape,
        work_per_query=sample.size * (sample.dim + 4) / 2,
    )
    return rough


def by_volume(queried: QueriedDesigns, ks: Array, offsets: Array) -> RoughDecisions | None:
    """A score falls with the k-th radius, by one law for all classes. So a class's head start scales its radius."""
    geometry = queried.geometry
    if not (_race_pays(queried, ks) and geometry.dims.all()):
        return None
    whitened = queried.whitened_by_class() if geometry.per_class else queried.whitened(None)
    levels = volumes.log_densities_at_unit_radius(queried, ks, whitened.metric) + offsets.T[:, :, None]
    scales = np.exp((levels - levels.max(axis=0)) * (2 / geometry.dims))
    if scales.min() < SMALLEST_SCALE:
        return None
    return _run(queried, whitened, np.minimum(ks, queried.designs.counts)[:, None], scales)


def _two_class_quotas(ks: Array, vote_weights: Array) -> Array:
    """[fit, heat, class]. The first class has v of the k votes or more just if its v-th row precedes the other's k − v + 1-th.

    One heat is for the votes with which it wins. If a tie is possible, another is for those with which it does not lose.
    """
    balanced = np.round(ks * vote_weights[1] / vote_weights.sum())
    with np.errstate(divide="ignore"):
        first_share = decide(np.log(np.array([balanced, ks - balanced]) * vote_weights[:, None, None]))[0]
    votes = balanced + (np.hstack([first_share < 1, first_share == 0]) if 0.5 in first_share else first_share < 1)
    return np.stack([votes, ks - votes + 1], axis=2)


def by_vote(queried: QueriedDesigns, ks: Array, offsets: Array) -> RoughDecisions | None:
    """For two classes, or for the nearest neighbour alone. Votes have no offsets."""
    sample = queried.geometry.sample
    counts = queried.designs.counts
    if not _race_pays(queried, ks):
        return None
    if ks.max() == 1:
        quotas = np.ones((len(ks), 1, sample.n_classes))
    elif sample.n_classes == 2:
        quotas = _two_class_quotas(np.minimum(ks, counts.sum(axis=1, keepdims=True)), sample.priors / sample.shares)
    else:
        return None
    return _run(queried, queried.whitened(None), quotas, np.ones((sample.n_classes, len(ks), 1)))
