"""From ordered lists to each class's votes. Rows tied at the k-th distance divide the votes that nearer rows leave."""

import numpy as np

from simcore.kernels.distances.float32_filter import ALL_LANES, single
from simcore.kernels.jit import helper, inlined
from simcore.kernels.neighbours.edges import first_edge, settle_edges, within_lists
from simcore.kernels.neighbours.measuring import (
    ExactPoints,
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
    fma,
    get,
    lanes_at_most,
    load,
    look_up,
    lowest_bit,
    maximum,
    minimum,
    put,
    splat,
    store,
    store_first,
    where_at_most,
    where_equal,
    widened,
)


@inlined
def count_votes(
    points: ExactPoints, lists: NeighbourLists, block: QueryBlock, ranking: Ranking, results: Results
) -> None:
    """Under one weighting, which holds every member."""
    n_ranks, tied_lanes = settle_edges(points, block, ranking, results, True, lists)
    out = results.out
    labels = lists.keys  # which have served
    for at in range(0, n_ranks * LANES32, LANES32):
        store(labels, at, look_up(results.labels, load(lists.members, at)))
    zero = single(0)
    for c in range(len(out)):
        votes = counted = zero
        first = 0
        for rung in range(len(results.ks)):
            # Add the part of each row's weight that lies between the last k and this one.
            k = within_lists(get(results.ks, rung), lists, n_ranks)
            for at in range(first * LANES32, n_ranks * LANES32, LANES32):
                passed = load(lists.passed, at)
                if lanes_at_most(k, passed) == ALL_LANES:
                    break
                part = minimum(load(lists.passed, at + LANES32), k) - maximum(passed, counted)
                votes = votes + where_equal(load(labels, at), single(c), maximum(part, zero), zero)
            counted = k
            if rung + 1 < len(results.ks):
                first = first_edge(lists, first, k)
            at = position_in(out, c, results.fit, 0, rung, block.first)
            low, high = widened(votes)
            store_first(out, at, low, block.n_lanes)
            if block.n_lanes > LANES:
                store_first(out, at + LANES, high, block.n_lanes - LANES)
    while tied_lanes:
        _divide_tied_votes(lists, block, lowest_bit(tied_lanes), n_ranks, results)
        tied_lanes &= tied_lanes - 1


@helper
def _divide_tied_votes(lists: NeighbourLists, block: QueryBlock, lane: int, n_ranks: int, results: Results) -> None:
    """At each k, take back the votes of the rows that tie at the edge, and divide them among all those rows."""
    ks, weights, _, labels, _, _, _, _, out, fit = results
    end = int(get(lists.counts, lane)) * LANES32
    edge = lane
    for rung in range(len(ks)):
        k = get(ks, rung)
        while edge < n_ranks * LANES32 and get(lists.passed, edge + LANES32) < k:
            edge += LANES32
        if edge >= n_ranks * LANES32:  # the rows ran out
            return
        start = start_of_ties(lists.exact, edge)
        ties = range(start, end_of_ties(lists.exact, edge, end), LANES32)
        tied_weight = 0.0
        for place in ties:
            tied_weight += get(weights, get(lists.members, place))
        left = k - np.float64(get(lists.passed, start))
        fraction = left / tied_weight
        for place in ties:
            member = get(lists.members, place)
            weight = np.float64(get(weights, member))
            taken = min(left, weight)
            left -= taken
            at = position_in(out, int(get(labels, member)), fit, 0, rung, block.first + lane)
            put(out, at, get(out, at) + (weight * fraction - taken))


@inlined
def _walk(lists: NeighbourLists, places: Places, first: int, left: Vector, results: Results, at: int) -> Vector:
    """Tally at `at` the votes that are `left`, under the weightings from `first`. Returns those still left."""
    weights = results.weightings
    wanted = left
    zero = second_class = single(0)
    two_classes = len(results.out) == 2  # whose votes can stay in registers
    for place in range(places.first, places.end, LANES32):
        member = get(lists.members, place)
        weight = load(weights, member * weights.shape[1] + first)
        taken = minimum(maximum(left, zero), weight)
        if two_classes:
            second_class = fma(taken, splat(get(results.labels, member)), second_class)
        else:
            add_to_tally(results.tally, at + int(get(results.labels, member)) * PLANE, taken)
        left = left - weight
        if lanes_at_most(left, zero) == ALL_LANES:
            break
    if two_classes:
        set_tally(results.tally, at, wanted - maximum(left, zero) - second_class)
        set_tally(results.tally, at + PLANE, second_class)
    return left


@inlined
def _walk_with_ties(
    lists: NeighbourLists, places: Places, first: int, left: Vector, results: Results, at: int
) -> Vector:
    """Likewise, a whole shell at a time."""
    weights = results.weightings
    place = places.first
    while place < places.end and lanes_at_most(left, single(0)) != ALL_LANES:
        shell, beyond = shell_weights(lists, weights, first, place, places.end_of_ties)
        taken = minimum(left, shell)
        for half in range(2):
            fraction = widened(taken)[half] / maximum(widened(shell)[half], splat(1.0))
            for tie in range(place, beyond, LANES32):
                member = get(lists.members, tie)
                weight = widened(load(weights, member * weights.shape[1] + first))[half]
                vote_at = at + int(get(results.labels, member)) * PLANE + half * LANES
                store(results.tally, vote_at, fma(weight, fraction, load(results.tally, vote_at)))
        left = left - taken
        place = beyond
    return left


@helper
def count_votes_by_weighting(
    points: ExactPoints, lists: NeighbourLists, block: QueryBlock, ranking: Ranking, length: int, results: Results
) -> None:
    """With the weightings in the lanes. Where `length` rows are too few for one, its first class gets NaN."""
    ks = results.ks
    tally = results.tally
    tied_lanes = settle_all(points, block, ranking, lists)
    for half in range(0, block.n_lanes, LANES):
        for rung in range(len(ks)):
            k = single(get(ks, rung))
            for first in range(0, results.out.shape[2], LANES32):
                for at in range(0, len(results.out) * PLANE, LANES):
                    store(tally, at, splat(0.0))
                for lane in range(half, min(half + LANES, block.n_lanes)):
                    places = places_of(lists, ranking, lane, tied_lanes)
                    at = (lane - half) * LANES32
                    if places.end_of_ties:
                        left = _walk_with_ties(lists, places, first, k, results, at)
                    else:
                        left = _walk(lists, places, first, k, results, at)
                    if get(lists.counts, lane) >= length and lanes_at_most(single(1), left):
                        add_to_tally(tally, at, where_at_most(left, single(0), single(0), single(np.nan)))
                write_weightings(results, rung, first, block.first + half, block.n_lanes - half)
