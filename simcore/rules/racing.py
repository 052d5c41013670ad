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

FEWEST_PAIRS = 400_000  # of a query and a row, from which a race saves more than its calls cost
MOST_PAIRED_ROWS = 400  # it saves no more for each query with more rows than these
ROWS_PER_RANK = 200  # with more, a search sorts so few of them that it is quicker; but k = 1 needs no counting
MOST_FEATURES = 64  # with more, too many calls are close
MOST_NUMBERS = 500_000  # of a design set, which each block of queries reads in turn
MOST_CLOSE = 0.04  # of the calls; with more, a search is quicker
SMALLEST_SCALE = 1e-6


def _race_pays(queried: QueriedDesigns, ks: Array) -> bool:
    """Not where rows tie, since most calls would be close; nor where a tree skips most rows."""
    sample = queried.geometry.sample
    n_queries = queried.points.shape[1]
    if n_queries < LANES32 or len(ks) * n_queries * min(sample.size, MOST_PAIRED_ROWS) < FEWEST_PAIRS:
        return False
    if sample.dim > MOST_FEATURES or sample.size * sample.dim > MOST_NUMBERS:
        return False
    if sample.size >= TREE_ROWS << sample.dim or sample.has_ties:
        return False
    counts = queried.designs.counts
    is_countable = counts.min() >= 2 and counts.max() <= neighbours.HEAVIEST_CLASS
    return is_countable and (ks.max() == 1 or sample.size <= ROWS_PER_RANK * ks.mean())


def _run(queried: QueriedDesigns, whitened: Whitened, goals: Array, scales: Array) -> RoughDecisions:
    geometry = queried.geometry
    sample = geometry.sample
    race = neighbours.Race(
        sample.bounds, goals.astype(np.int64, "C"), scales.astype(np.float32, "C"), geometry.per_class, MOST_CLOSE
    )
    shape = (len(goals), queried.points.shape[1])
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


def _two_class_goals(ks: Array, vote_weights: Array) -> Array:
    """[fit, heat, class]. The first class gets v of k votes or more if its v-th row beats the other's (k − v + 1)-th.

    One heat is for the votes that win. If a tie is possible, another is for the votes that do not lose.
    """
    balanced = np.round(ks * vote_weights[1] / vote_weights.sum())
    with np.errstate(divide="ignore"):
        share_at_balance = decide(np.log(np.array([balanced, ks - balanced]) * vote_weights[:, None, None]))[0]
    to_win = balanced + (share_at_balance < 1)
    not_to_lose = balanced + (share_at_balance == 0)
    votes = to_win if (to_win == not_to_lose).all() else np.hstack([to_win, not_to_lose])
    return np.stack([votes, ks - votes + 1], axis=2)


def by_vote(queried: QueriedDesigns, ks: Array) -> RoughDecisions | None:
    """For two classes, or for the nearest neighbour alone."""
    sample = queried.geometry.sample
    counts = queried.designs.counts
    if not _race_pays(queried, ks):
        return None
    if ks.max() == 1:
        goals = np.ones((len(ks), 1, sample.n_classes))
    elif sample.n_classes == 2:
        goals = _two_class_goals(np.minimum(ks, counts.sum(axis=1, keepdims=True)), sample.priors / sample.shares)
    else:
        return None
    return _run(queried, queried.whitened(None), goals, np.ones((sample.n_classes, len(ks), 1)))
