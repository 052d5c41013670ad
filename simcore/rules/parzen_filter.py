"""The Gaussian Parzen rule's clear decisions, from scores with bounds on their errors."""

from typing import NamedTuple

import numpy as np

from simcore.data.designs import at_rows, listed_rows
from simcore.kernels import distances
from simcore.kernels.distances import DesignRows, KernelSizes, Queries
from simcore.kernels.distances.kernel_sums import TERM_WORK
from simcore.kernels.jit import Array
from simcore.kernels.vectors import LANES
from simcore.rules.deciding import RoughDecisions
from simcore.rules.threads import over_spans
from simcore.rules.ties import log_size_corrections
from simcore.rules.tilting import MOST_FEATURES, NARROWEST, bounded_log_sums
from simcore.rules.whitened import QueriedDesigns

FILTERED_WORK = 3e6  # multiply-adds, from which float32 saves more than its calls cost
# Bounds from the moments pay from so much work, so many rows in a class, and so wide a kernel: size² over the features.
BOUNDED_WORK = 5e7
BOUNDED_ROWS = 100
BOUNDED_WIDTH = 1 / 32


class RoughScores(NamedTuple):
    scores: Array  # [class, fit, query]
    errors: Array  # the most by which each may be off

    def decided(self, offsets: Array) -> RoughDecisions:
        rough = RoughDecisions(np.empty(self.scores.shape), np.zeros(self.scores.shape[1:], bool))
        distances.decide_roughly(*self, offsets, *rough)
        return rough


def _sum_roughly(rows: DesignRows, bounds: Array, queries: Queries, sizes: Array, out: Array, errors: Array) -> None:
    _, n_fits, n_queries = out.shape
    over_spans(
        lambda span: distances.rough_log_sums(rows, bounds, queries, sizes[:, 0], span, out, errors),
        n_fits,
        n_queries,
        work_per_query=rows.weights.shape[2] * (queries.points.shape[2] + TERM_WORK) / 2,
    )


def _sum_class_roughly(rows: DesignRows, queries: Queries, sizes: Array, out: Array, errors: Array) -> None:
    """out and errors are [fit, query]."""
    _sum_roughly(rows, np.array([0, rows.labels.size]), queries, sizes, out[None], errors[None])


def _to_scores(
    queried: QueriedDesigns, label: int, sizes: KernelSizes, adaptation: Array | float, log_sums: Array, errors: Array
) -> None:
    """Turn a class's log_sums[fit, query] into scores, in place."""
    geometry = queried.geometry
    sample = geometry.sample
    log_dets = geometry.log_dets[:, geometry.matrix_of(label), None]
    distances.to_log_densities(queried.class_terms(label, log_dets, adaptation), sizes, log_sums[:, None])
    if sample.has_ties and sample.fixed_priors:  # the corrections may apply or not
        errors += np.abs(log_size_corrections(sample, queried.class_sizes))[label, :, 0]


def float32_scores(queried: QueriedDesigns, kernel_sizes: KernelSizes) -> RoughScores:
    sample = queried.geometry.sample
    scores = queried.empty_scores(1)[:, :, 0]
    errors = np.empty(scores.shape)
    per_class = queried.geometry.per_class
    if not per_class:
        rows, metric, _ = queried.whitened(None)
        _sum_roughly(rows, sample.bounds, metric.queries, kernel_sizes.sizes, scores, errors)
    for label in range(sample.n_classes):
        if per_class:
            rows, metric, _ = queried.whitened(label)
            _sum_class_roughly(rows, metric.queries, kernel_sizes.sizes, scores[label], errors[label])
        _to_scores(queried, label, kernel_sizes, metric.adaptation, scores[label], errors[label])
    return RoughScores(scores, errors)


def bounded_scores(queried: QueriedDesigns, kernel_sizes: KernelSizes) -> RoughScores:
    """Under the class metric, from the classes' moments alone."""
    scores, errors = bounded_log_sums(queried.designs, queried.geometry, kernel_sizes.sizes[:, 0], queried.points)
    for label in range(len(scores)):
        _to_scores(queried, label, kernel_sizes, 0.0, scores[label], errors[label])
    return RoughScores(scores, errors)


def _decide_by_moments_first(queried: QueriedDesigns, kernel_sizes: KernelSizes, offsets: Array) -> RoughDecisions:
    """The lower bounds are the tighter. So a close call sums the trailing classes first, and then the leader."""
    bounded = bounded_scores(queried, kernel_sizes)
    scores, errors = bounded
    rough = bounded.decided(offsets)
    least_scores = scores - errors + offsets.T[:, :, None]
    is_leader = least_scores == least_scores.max(axis=0)
    rows_by_class = [queried.white_rows(label) for label in range(len(scores))]
    for is_summed in (~is_leader, is_leader):
        for label, rows in enumerate(rows_by_class):
            wanted = is_summed[label] & rough.close
            if not wanted.any():
                continue
            places, _ = listed_rows(wanted)
            white = queried.geometry.whiten(at_rows(queried.points, places), label)
            found = RoughScores(np.empty(places.shape), np.empty(places.shape))
            _sum_class_roughly(rows, Queries(white), kernel_sizes.sizes, *found)
            _to_scores(queried, label, kernel_sizes, 0.0, *found)
            np.put_along_axis(scores[label], places, found.scores, axis=1)
            np.put_along_axis(errors[label], places, found.errors, axis=1)
        rough = bounded.decided(offsets)
    return rough


def _work(queried: QueriedDesigns) -> float:
    """Multiply-adds, for the sums in float64."""
    sample = queried.geometry.sample
    return len(queried.designs) * queried.points.shape[1] * sample.size * (sample.dim + TERM_WORK)


def _moments_pay(queried: QueriedDesigns, sizes: Array) -> bool:
    dim = queried.geometry.sample.dim
    if queried.metric != "class" or dim > MOST_FEATURES or _work(queried) < BOUNDED_WORK:
        return False
    is_wide = sizes.min() >= NARROWEST and sizes.mean() ** 2 >= BOUNDED_WIDTH * dim
    return is_wide and queried.designs.counts.min() >= BOUNDED_ROWS


def pays(queried: QueriedDesigns) -> bool:
    return queried.points.shape[1] > LANES and _work(queried) >= FILTERED_WORK


def decide(queried: QueriedDesigns, kernel_sizes: KernelSizes, offsets: Array) -> RoughDecisions:
    if _moments_pay(queried, kernel_sizes.sizes):
        return _decide_by_moments_first(queried, kernel_sizes, offsets)
    return float32_scores(queried, kernel_sizes).decided(offsets)
