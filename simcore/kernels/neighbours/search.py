"""The search itself: filter, sieve, order and read off, for one block of queries after another."""

import math
from typing import NamedTuple

import numpy as np

from simcore.kernels.distances.blocks import DenseRows
from simcore.kernels.distances.float32_filter import (
    ALL_LANES,
    Float32Filter,
    block_distances,
    error_bound,
    new_filter,
    pack_block,
    take_rows,
)
from simcore.kernels.distances.inputs import DesignRows, Queries, place_of, skip_unused
from simcore.kernels.jit import Array, Int1, Int2, Real5, helper, inlined, kernel, read_span
from simcore.kernels.neighbours.box_tree import LEAF_ROWS, distance_to_box
from simcore.kernels.neighbours.index import NeighbourIndex, fill_index, new_index
from simcore.kernels.neighbours.measuring import (
    ExactPoints,
)
from simcore.kernels.neighbours.radii import find_radii, find_radii_by_weighting, find_shells
from simcore.kernels.neighbours.ranking import Candidates, NeighbourLists, QueryBlock, new_lists, rank_roughly
from simcore.kernels.neighbours.results import PLANE, Results
from simcore.kernels.neighbours.sieve import CHUNK, Sieve, clear, collect, lower_minima, new_sieve, set_limit, sift
from simcore.kernels.neighbours.votes import count_votes, count_votes_by_weighting
from simcore.kernels.networks import power_of_two
from simcore.kernels.vectors import LANES, LANES32, TILE_ROWS, aligned, get, lanes_at_most, load, put, round_up

BLOCKS = 16  # blocks of queries that use each chunk of the design while it is in cache
MOST_CANDIDATES = 2**25  # over all the blocks, which bounds the sieve's memory
# Up to so many rows, sorting them all is cheaper than sieving them first: at least, for each rank, and at most.
FEWEST_SIEVED = 4096
SORTED_PER_RANK = 250
MOST_SORTED = 16_384
SORTED_PER_RANK_IN_TREE = 40  # where a tree lets the sieve skip rows
# From so many features, and rows for each rank, integer products save more than their further close calls cost.
ROUNDED_FEATURES = 12
ROUNDED_PER_RANK = 12  # for one k; a ladder needs more
DEEPEST_TREE = 64


@helper
def _sift_all(filter32: Float32Filter, sieve: Sieve, n_blocks: int, n_members: int, length: int) -> None:
    """Pass every member through the sieve, for several blocks."""
    for first in range(0, n_members, CHUNK):
        count = min(CHUNK, n_members - first)
        for block in range(n_blocks):
            bound = error_bound(filter32.per_query, block)
            block_distances(filter32, block, first, count, sieve.chunk)
            if first < 32 * length:  # later chunks would lower the limit too little
                lower_minima(sieve, block, first, count)
                set_limit(sieve, block, length, bound)
            sift(sieve, block, first, round_up(count, TILE_ROWS), length, bound)


@helper
def _sift_tree(filter32: Float32Filter, sieve: Sieve, tree: Array, stack: Array, n_members: int, length: int) -> None:
    """Pass the members in nearby boxes through the sieve, for one block.

    A first descent takes each query to its own corner of the tree, whose rows set a limit. That rules most boxes out of
    the second. stack[depth] holds a node to visit, and a bit for each lane that wants it.
    """
    bound = error_bound(filter32.per_query, 0)
    n_leaves = len(tree) // 2
    corner_leaves = 1
    while corner_leaves * LEAF_ROWS < 3 * length and corner_leaves < n_leaves:
        corner_leaves *= 2
    for has_limit in (False, True):
        put(stack, 0, 1)
        put(stack, 1, ALL_LANES)
        depth = 1
        while depth:
            depth -= 1
            node = get(stack, 2 * depth)
            lanes = get(stack, 2 * depth + 1)
            if node >= n_leaves:
                first = (node - n_leaves) * LEAF_ROWS
                count = max(min(LEAF_ROWS, n_members - first), 0)
                block_distances(filter32, 0, first, count, sieve.chunk)
                if has_limit:
                    sift(sieve, 0, first, round_up(count, TILE_ROWS), length, bound)
                else:
                    lower_minima(sieve, 0, first, count)
                continue
            left = distance_to_box(tree, 2 * node, filter32.rows.dim, filter32.panels)
            right = distance_to_box(tree, 2 * node + 1, filter32.rows.dim, filter32.panels)
            if has_limit:
                limits = load(sieve.limits, 0)
                wanted = (lanes_at_most(left, limits), lanes_at_most(right, limits))
            elif node * corner_leaves < n_leaves:  # still above the corners
                nearer_left = lanes_at_most(left, right)
                wanted = (lanes & nearer_left, lanes & ~nearer_left)
            else:
                wanted = (lanes, lanes)
            for side in range(2):
                put(stack, 2 * depth, 2 * node + side)
                put(stack, 2 * depth + 1, wanted[side])
                depth += wanted[side] != 0
        if not has_limit:
            set_limit(sieve, 0, length, bound)


@inlined
def _sieving_pays(n_members: int, length: int, has_tree: bool) -> bool:
    if has_tree:
        most_sorted = min(SORTED_PER_RANK_IN_TREE * power_of_two(length), FEWEST_SIEVED)
    else:
        most_sorted = min(max(SORTED_PER_RANK * length, FEWEST_SIEVED), MOST_SORTED)
    return n_members > most_sorted and n_members > 4 * length


class _Task(NamedTuple):
    first_query: int
    end_query: int
    n_members: int
    unit: float
    length: int  # of the lists
    voting: bool


class _Workspace(NamedTuple):
    filter32: Float32Filter
    sieve: Sieve
    tree: Array
    stack: Array
    lists: NeighbourLists


@helper
def _search_fit(task: _Task, queries: Queries, points: ExactPoints, workspace: _Workspace, results: Results) -> None:
    first_query, end_query, n_members, unit, length, voting = task
    filter32, sieve, tree, stack, lists = workspace
    fit = results.fit
    take_rows(filter32, n_members)
    several_weightings = results.out.shape[2] > 1
    sieving = _sieving_pays(n_members, length, tree.size > 0)
    blocks_at_once = len(sieve.recent) if sieving else 1
    for start in range(first_query, end_query, blocks_at_once * LANES32):
        n_blocks = min(blocks_at_once, (end_query - 1 - start) // LANES32 + 1)
        for number in range(n_blocks):
            pack_block(queries, fit, start + number * LANES32, end_query - 1, unit, filter32, number)
            if sieving:
                clear(sieve, number)
        if sieving and tree.size:
            _sift_tree(filter32, sieve, tree, stack, n_members, length)
        elif sieving:
            _sift_all(filter32, sieve, n_blocks, n_members, length)

        for number in range(n_blocks):
            first = start + number * LANES32
            kept = sieve.candidates[number * LANES32 :]
            if sieving:
                candidates = Candidates(collect(sieve, number, lists.keys), kept, len(sieve.counts))
            else:
                block_distances(filter32, number, 0, n_members, lists.keys)
                candidates = Candidates(n_members, kept, 0)
            block = QueryBlock(first, min(LANES32, end_query - first), candidates)
            ranking = rank_roughly(candidates, length, error_bound(filter32.per_query, number), lists)
            if voting and several_weightings:
                count_votes_by_weighting(points, lists, block, ranking, length, results)
            elif voting:
                count_votes(points, lists, block, ranking, results)
            elif several_weightings:
                find_radii_by_weighting(points, lists, block, ranking, length, results)
            elif len(results.out) > 1:
                find_shells(points, lists, block, ranking, results)
            else:
                find_radii(points, lists, block, ranking, results)


@kernel
def nearest(
    design: DesignRows,
    index: NeighbourIndex,
    queries: Queries,
    ks: Int2,
    spare: int,
    voting: bool,
    span: Int1,
    out: Real5,
) -> None:
    """Find each query's neighbours up to the weights ks[fit, rung], which ascend.

    If `voting`, out[class, fit, weighting, rung, query] divides that weight among the classes. Otherwise the first axis
    holds the quantities of `radii`, whose distances are without the queries' scales. Lists are `spare` rows longer
    than the largest k. Where one is too short for a weighting, out[0] is NaN.

    The index is that of a single design, or `NO_INDEX`.
    """
    first_fit, end_fit, first_query, end_query = read_span(span)
    is_indexed = len(index.members) > 0
    if not is_indexed:
        index = new_index(design, False)
    capacity = len(index.members)
    dim = design.points.shape[2]

    longest = 1
    may_sieve = False
    for fit in range(first_fit, end_fit):
        longest = max(longest, min(ks[fit, -1] + spare, capacity))
        may_sieve |= _sieving_pays(capacity, ks[fit, -1] + spare, index.tree.size > 0)
    n_slots = capacity + power_of_two(longest)
    most_blocks = min(BLOCKS, MOST_CANDIDATES // (n_slots * LANES32), (end_query - first_query) // LANES32 + 1)
    if index.tree.size or most_blocks < 1 or not may_sieve:
        most_blocks = 1
    sieve = new_sieve(n_slots if may_sieve else 0, most_blocks, power_of_two(3 * longest))
    rows = DenseRows(index.coordinates, index.norms, index.groups, dim)
    may_round = dim >= ROUNDED_FEATURES and capacity >= ROUNDED_PER_RANK * longest * math.sqrt(ks.shape[1])
    filter32 = new_filter(rows, queries, end_query - first_query, most_blocks, may_round)
    workspace = _Workspace(filter32, sieve, index.tree, np.empty(2 * DEEPEST_TREE, np.int64), new_lists(n_slots))
    tally = aligned((len(out) + 1) * PLANE, np.float64).reshape(-1, LANES, LANES32)
    edges = aligned(ks.shape[1] * LANES32, np.int32)
    axes = queries.axes if queries.axes.size else queries.points
    measured = aligned(max(ks.shape[1], longest) * LANES32, np.float64)

    for fit in range(first_fit, end_fit):
        n_members, unit, unweighted = index.summary if is_indexed else fill_index(design, fit, index)
        points = ExactPoints(
            design.points[fit],
            index.members,
            queries.points[place_of(queries.points, fit)],
            axes[place_of(axes, fit)],
            queries.gains[place_of(queries.gains, fit)],
            queries.feature_scales[place_of(queries.feature_scales, fit)],
        )
        results = Results(
            ks[fit], index.weights, index.weightings, index.labels, unweighted, tally, edges, measured, out, fit
        )
        end_of_used = end_query
        for plane in range(len(out)):
            end_of_used = skip_unused(queries, fit, first_query, end_query, 1.0, out[plane, fit])
        task = _Task(first_query, end_of_used, n_members, unit, ks[fit, -1] + spare, voting)
        _search_fit(task, queries, points, workspace, results)
