"""From ordered lists to the squared distance of the k-th neighbour, or of the last if there are fewer.

The rows that tie at that distance are its shell. An `out` of four quantities describes the shell too.
"""

import numpy as np

from simcore.kernels.distances.float32_filter import ALL_LANES, single
from simcore.kernels.jit import helper, inlined
from simcore.kernels.neighbours.edges import first_edge, settle_edges, within_lists
from simcore.kernels.neighbours.measuring import (
    ExactPoints,
    measure,
    measure_lists,
)
from simcore.kernels.neighbours.ranking import (
    NeighbourLists,
    Places,
    QueryBlock,
    Ranking,
    end_of_ties,
    places_of,
    settle_all,
    shell_weights,
    start_of_ties,
)
from simcore.kernels.neighbours.results import PLANE, Results, add_to_tally, position_in, set_tally, write_weightings
from simcore.kernels.vectors import (
    LANES,
    LANES32,
    Vector,
    get,
    lanes_at_most,
    load,
    put,
    splat,
    store,
    store_first,
    where_at_most,
    where_equal,
    widened,
)

# The shell's distance; that of the furthest row inside it, or 0; the weight inside it; and that with the shell's own.
RADIUS, INNER_RADIUS, INNER_WEIGHT, WEIGHT = range(4)


@inlined
def _distance_at(points: ExactPoints, lists: NeighbourLists, query: int, place: int) -> float:
    known = get(lists.exact, place)
    return measure(points, query, get(lists.members, place)) if np.isnan(known) else known


@inlined
def find_radii(
    points: ExactPoints, lists: NeighbourLists, block: QueryBlock, ranking: Ranking, results: Results
) -> None:
    """Under one weighting, which holds every member."""
    n_ranks, _ = settle_edges(points, block, ranking, results, False, lists)
    ks, _, _, _, _, _, edges, measured, out, fit = results
    first = 0
    for rung in range(len(ks)):
        k = within_lists(get(ks, rung), lists, n_ranks)
        first = first_edge(lists, first, k)
        edge = load(lists.members, first * LANES32)
        for at in range((first + 1) * LANES32, n_ranks * LANES32, LANES32):
            passed = load(lists.passed, at)
            if lanes_at_most(k, passed) == ALL_LANES:
                break
            edge = where_at_most(k, passed, edge, load(lists.members, at))
        store(edges, rung * LANES32, edge)
    measure_lists(points, block.first, block.n_lanes, edges, measured)
    for half in range(1 + (block.n_lanes > LANES)):
        lane = half * LANES
        counts = widened(load(lists.counts, 0))[half]
        for rung in range(len(ks)):
            radii = where_at_most(counts, splat(0.0), splat(0.0), load(measured, rung * LANES32 + lane))
            store_first(out, position_in(out, RADIUS, fit, 0, rung, block.first + lane), radii, block.n_lanes - lane)


@helper
def find_shells(
    points: ExactPoints, lists: NeighbourLists, block: QueryBlock, ranking: Ranking, results: Results
) -> None:
    """Under one weighting, which holds every member."""
    ks, weights, _, _, _, _, _, _, out, fit = results
    settle_all(points, block, ranking, lists)
    step = out.size // len(out)
    for lane in range(block.n_lanes):
        query = block.first + lane
        end = int(get(lists.counts, lane)) * LANES32
        edge = lane - LANES32  # the place of the last row counted
        counted = 0.0
        for rung in range(len(ks)):
            while counted < get(ks, rung) and edge + LANES32 < end:
                edge += LANES32
                counted += get(weights, get(lists.members, edge))
            radius = inner_radius = 0.0
            inner_weight = weight = counted
            if end:
                radius = _distance_at(points, lists, query, edge)
                start = start_of_ties(lists.exact, edge)
                if start >= LANES32:
                    inner_radius = _distance_at(points, lists, query, start - LANES32)
                for place in range(start, end_of_ties(lists.exact, edge, end), LANES32):
                    if place <= edge:
                        inner_weight -= get(weights, get(lists.members, place))
                    else:
                        weight += get(weights, get(lists.members, place))
            at = position_in(out, RADIUS, fit, 0, rung, query)
            put(out, at, radius)
            put(out, at + INNER_RADIUS * step, inner_radius)
            put(out, at + INNER_WEIGHT * step, inner_weight)
            put(out, at + WEIGHT * step, weight)


@inlined
def _tally_radii(lists: NeighbourLists, lane: int, ranks: Vector, results: Results, at: int) -> None:
    """Fill the tally at `at` with the distances at these ranks of a lane's list, and with 0 for a rank of −1."""
    store(lists.passed, 0, ranks)  # which has no other use under several weightings
    for weighting in range(LANES32):
        rank = int(get(lists.passed, weighting))
        put(results.tally, at + weighting, get(lists.exact, rank * LANES32 + lane) if rank >= 0 else 0.0)


@inlined
def _walk_to_radii(lists: NeighbourLists, places: Places, first: int, k: Vector, results: Results, at: int) -> Vector:
    """Fill the tally at `at` for the weightings from `first`, and return the weight that each has passed."""
    weights = results.weightings
    rank = passed = zero = single(0)
    for place in range(places.first, places.end, LANES32):
        passed = passed + load(weights, get(lists.members, place) * weights.shape[1] + first)
        rank = rank + where_at_most(k, passed, zero, single(1))
        if lanes_at_most(k, passed) == ALL_LANES:
            _tally_radii(lists, places.first, rank, results, at + RADIUS * PLANE)
            return passed
    return _walk_to_shells(lists, places, first, k, results, at)  # some weighting ran out, and keeps its last row


@helper
def _walk_to_shells(lists: NeighbourLists, places: Places, first: int, k: Vector, results: Results, at: int) -> Vector:
    """Likewise, a whole shell at a time."""
    inner_weight = weight = zero = single(0)
    rank = inner_rank = single(-1)
    place = places.first
    while place < places.end and lanes_at_most(k, weight) != ALL_LANES:
        shell, beyond = shell_weights(lists, results.weightings, first, place, places.end_of_ties)
        added = where_at_most(k, weight, zero, shell)
        inner_rank = where_at_most(added, zero, inner_rank, rank)
        inner_weight = where_at_most(added, zero, inner_weight, weight)
        rank = where_at_most(added, zero, rank, single(place // LANES32))
        weight = weight + added
        place = beyond
    _tally_radii(lists, places.first, rank, results, at + RADIUS * PLANE)
    if len(results.out) > 1:
        _tally_radii(lists, places.first, inner_rank, results, at + INNER_RADIUS * PLANE)
        set_tally(results.tally, at + INNER_WEIGHT * PLANE, inner_weight)
        set_tally(results.tally, at + WEIGHT * PLANE, weight)
    return weight


@helper
def find_radii_by_weighting(
    points: ExactPoints, lists: NeighbourLists, block: QueryBlock, ranking: Ranking, length: int, results: Results
) -> None:
    """With the weightings in the lanes. Where `length` rows are too few for one, its radius is NaN."""
    ks, _, _, _, _, tally, _, measured, out, _ = results
    tied_lanes = settle_all(points, block, ranking, lists)
    measure_lists(points, block.first, block.n_lanes, lists.members[: ranking.length * LANES32], measured)
    for half in range(0, block.n_lanes, LANES):
        for at in range(half, ranking.length * LANES32, LANES32):
            known = load(lists.exact, at)
            store(lists.exact, at, where_equal(known, known, known, load(measured, at)))
        for rung in range(len(ks)):
            k = single(get(ks, rung))
            for first in range(0, out.shape[2], LANES32):
                for lane in range(half, min(half + LANES, block.n_lanes)):
                    places = places_of(lists, ranking, lane, tied_lanes)
                    at = (lane - half) * LANES32
                    if len(out) > 1:
                        passed = _walk_to_shells(lists, places, first, k, results, at)
                    else:
                        passed = _walk_to_radii(lists, places, first, k, results, at)
                    if get(lists.counts, lane) >= length and lanes_at_most(k, passed) != ALL_LANES:
                        add_to_tally(tally, at, where_at_most(k, passed, single(0), single(np.nan)))
                write_weightings(results, rung, first, block.first + half, block.n_lanes - half)
