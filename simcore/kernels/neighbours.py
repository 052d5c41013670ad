"""Nearest neighbours: one list per query serves every k, and every resample.

float32 tiles only filter. Whatever their error bound cannot rule out is measured again in float64 from the
differences, so results are those of float64, and duplicates lie at exactly zero.
"""

import math

import numpy as np

from simcore.kernels import selection, tile
from simcore.kernels.jit import Array, Int1, Int2, Real1, Real3, Real4, Real5, helper, inlined, kernel
from simcore.kernels.selection import ANY, FAR
from simcore.kernels.tile import TILE_ROWS, round_up
from simcore.kernels.vector import LANES, NARROW_LANES, aligned, fma, get, load, minimum, put, splat, store, total

CHUNK = 64 * TILE_ROWS
BLOCKS = 16  # blocks of queries that share each chunk of the design while it is in cache
TIE = 2e-9  # on squared distances
# Each block's state, one vector apiece: limit = bound × GROWTH + SLACK.
NORM, ALONG, GROUP, GROWTH, SLACK, LIMIT, STATE = range(7)


@inlined
def _squares(points: Array, at: int, stride: int) -> float:
    result = splat(0.0)
    for k in range(at, at + stride, LANES):
        result = fma(load(points, k), load(points, k), result)
    return total(result)


@helper
def _prepare_block(
    points: Array,
    directions: Array,
    feature_scales: Array,
    left_out: Array,
    first: int,
    last: int,
    dim: int,
    unit: float,
    panels: Array,
    axes: Array,
    state: Array,
    block: int,
) -> None:
    """Pack a block of queries for the filter, and bound the filter's error for each."""
    at, stride = block * dim * NARROW_LANES, points.shape[1]
    tile.pack(points, first, last, dim, -2.0 * unit, panels, at)
    if directions.size:
        tile.pack(directions, first, last, dim, 1.0, axes, at)
    for lane in range(NARROW_LANES):
        query = min(first + lane, last)
        norm = _squares(points, query * stride, stride) * unit * unit
        # |filtered − exact| ≤ error × (8 |q|² + 4 D²), since |x| ≤ |q| + D.
        error, widest = (dim + 8) * 2.0**-24, 1.0
        if directions.size:
            error *= 1.1 + 1.1 * math.sqrt(_squares(directions, query * stride, stride))
        if feature_scales.size:
            for k in range(dim):
                widest = max(widest, feature_scales[query, k])
        growth = widest * (1 + 11 * error)
        slack = (8 * error * norm + 1e-36) * (1 + growth)
        if norm > 1e20 or error > 0.04:  # beyond float32: let every row through
            growth, slack = 1.0, ANY
            for k in range(at + lane, at + dim * NARROW_LANES, NARROW_LANES):
                panels[k] = axes[k] = 0.0
        place = block * STATE * NARROW_LANES + lane
        state[place + GROUP * NARROW_LANES] = left_out[query, 0] if left_out.size else -1.0
        state[place + GROWTH * NARROW_LANES] = growth
        state[place + SLACK * NARROW_LANES] = slack
    place = block * STATE * NARROW_LANES
    store(state, place + NORM * NARROW_LANES, tile.dot(panels, at, panels, at, dim) * splat(np.float32(0.25)))
    if directions.size:
        store(state, place + ALONG * NARROW_LANES, tile.dot(panels, at, axes, at, dim) * splat(np.float32(0.5)))


@helper
def _tighten(minima: Array, at: int, count: int, k: int, state: Array, place: int) -> None:
    """Lower the limit past which no row can be among the k nearest, or tied with them."""
    bound = selection.kth_bound(minima, at, count, k)
    limit = fma(bound, load(state, place + GROWTH * NARROW_LANES), load(state, place + SLACK * NARROW_LANES))
    store(state, place + LIMIT * NARROW_LANES, minimum(limit, splat(ANY)))


@helper
def _measure(
    design: Array, points: Array, directions: Array, feature_scales: Array, query: int, rows: Array, out: Array
) -> None:
    """Exact squared distances from one query to the listed rows."""
    stride = design.shape[1]
    at = query * stride
    plain = directions.size == 0 and feature_scales.size == 0
    for i in range(len(rows)):
        row_at = get(rows, i) * stride
        gap = load(design, row_at) - load(points, at)
        if plain:
            squares = gap * gap
            for k in range(LANES, stride, LANES):
                gap = load(design, row_at + k) - load(points, at + k)
                squares = fma(gap, gap, squares)
            put(out, i, total(squares))
            continue
        squares = along = splat(0.0)
        for k in range(0, stride, LANES):
            gap = load(design, row_at + k) - load(points, at + k)
            if directions.size:
                squares = fma(gap, gap, squares)
                along = fma(gap, load(directions, at + k), along)
            else:
                squares = fma(gap * load(feature_scales, at + k), gap, squares)
        put(out, i, total(squares) + total(along) * total(along))


@helper
def _walk(
    distances: Array,
    rows: Array,
    labels: Array,
    count: int,
    trusted: int,
    weights: Array,
    ks: Array,
    tally: Array,
    radii: Array,
    votes: Array,
    at: int,
) -> None:
    """Walk one sorted list under each weighting, and write the radius and the votes at each k."""
    n_classes, n_queries = len(votes), radii.shape[3]
    for s in range(len(weights)):
        weights_at = s * weights.shape[1]
        held, taken, radius = 0, 0, 0.0
        for c in range(n_classes):
            put(tally, c, 0)
        for rung in range(len(ks)):
            k = get(ks, rung)
            while held < k and taken < count:
                weight = np.int64(get(weights, weights_at + get(rows, taken)))
                held += weight
                if n_classes:
                    put(tally, get(labels, taken), get(tally, get(labels, taken)) + weight)
                taken += 1
            place = at + (s * len(ks) + rung) * n_queries
            if taken > trusted or (held < k and trusted <= count):
                put(radii, place, np.nan)
                continue
            edge = taken - 1
            while held < k and edge >= 0 and get(weights, weights_at + get(rows, edge)) == 0:
                edge -= 1
            radius = get(distances, edge) if edge >= 0 else 0.0
            put(radii, place, radius)
            if n_classes == 0:
                continue
            for c in range(n_classes):
                put(votes, c * radii.size + place, get(tally, c))
            if held < k:
                continue
            # Rows tied at the radius share the votes that the nearer rows leave.
            low, high = edge, taken
            while low > 0 and get(distances, low - 1) >= radius * (1 - TIE):
                low -= 1
            while high < count and get(distances, high) <= radius * (1 + TIE):
                high += 1
            if held == k and high == taken:
                continue
            tied, left = 0.0, float(k - held)
            for i in range(low, high):
                tied += get(weights, weights_at + get(rows, i))
                left += get(weights, weights_at + get(rows, i)) * (i < taken)
            for i in range(low, high):
                vote = get(labels, i) * radii.size + place
                change = get(weights, weights_at + get(rows, i)) * (left / tied - (i < taken))
                put(votes, vote, get(votes, vote) + change)


@kernel
def nearest(
    design: Real3,
    weights: Real3,
    groups: Real1,
    points: Real3,
    directions: Real3,
    feature_scales: Real3,
    left_out: Real3,
    dim: int,
    labels: Int1,
    ks: Int2,
    spare: int,
    span: Int1,
    radii: Real4,
    votes: Real5,
) -> None:
    """radii[fit, weighting, rung, query]: the squared distance that holds weight ks[fit, rung], or all there is.

    votes[class, …] divides that weight among the classes; with no classes it is skipped. The ks ascend. Lists
    are `spare` longer than the largest k; where one is too short for a weighting, the radius is NaN. The other
    arguments are those of `density.log_kernel_sums`, except that distances are not multiplied by the scale.
    """
    capacity = design.shape[1] + 2 * TILE_ROWS
    members = np.empty(capacity, np.int64)
    rows, norms = aligned(capacity * dim, np.float32), aligned(capacity, np.float32)
    norms[capacity - 1] = FAR
    row_groups = aligned(capacity, np.float32)
    panel_size = dim * NARROW_LANES
    panels, axes = aligned(BLOCKS * panel_size, np.float32), aligned(BLOCKS * panel_size, np.float32)
    state, block = (aligned(BLOCKS * STATE * NARROW_LANES, np.float32), aligned(CHUNK * NARROW_LANES, np.float32))
    # Row j counts towards minimum j mod n_minima. The k-th least of those bounds the k-th distance.
    longest = spare
    for fit in range(span[0], span[1]):
        longest = max(longest, ks[fit, ks.shape[1] - 1] + spare)
    most_minima = 2
    while most_minima < min(3 * longest, capacity):
        most_minima *= 2
    minima = aligned(BLOCKS * most_minima * NARROW_LANES, np.float32)
    words, listed = np.empty(CHUNK + 2, np.int64), np.empty(CHUNK * NARROW_LANES, np.int64)
    # Room for every row to be a candidate, as under heavy ties; pages that stay unused cost nothing.
    n_blocks = max(1, min(BLOCKS, 2**25 // (capacity * NARROW_LANES), (span[3] - span[2]) // NARROW_LANES + 1))
    candidates = np.empty(n_blocks * capacity * NARROW_LANES, np.int32)
    filtered, n_candidates = aligned(len(candidates), np.float32), np.empty(BLOCKS * NARROW_LANES, np.int64)
    pitch = capacity | 8
    kept, exact, n_kept = (
        np.empty(LANES * pitch, np.int64),
        aligned(LANES * pitch, np.float64),
        np.empty(LANES, np.int64),
    )
    keys = aligned(capacity * LANES, np.float64)
    key_bits = keys.view(np.int64)
    sorted_rows, sorted_labels = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    sorted_distances, tally = aligned(capacity, np.float64), np.empty(len(votes), np.int64)
    last = span[3] - 1

    for fit in range(span[0], span[1]):
        own_design, own_points = design[fit], points[fit if len(points) > 1 else 0]
        own_directions = directions[fit if directions.size else 0]
        own_scales, own_left_out = (
            feature_scales[fit if feature_scales.size else 0],
            left_out[fit if left_out.size else 0],
        )
        own_weights, own_ks = weights[fit], ks[fit]
        n_rows = tile.list_members(own_weights, members)
        largest = 1e-300
        for j in range(n_rows):
            row_groups[j] = groups[members[j]]
            largest = max(largest, _squares(own_design, members[j] * design.shape[2], design.shape[2]))
        unit = 1 / math.sqrt(largest)
        tile.gather(own_design, members[:n_rows], dim, unit, FAR, rows, norms)
        length = own_ks[len(own_ks) - 1] + spare
        n_minima = most_minima
        while n_minima >= max(6 * length, 4):
            n_minima //= 2

        for start in range(span[2], span[3], n_blocks * NARROW_LANES):
            blocks_here = min(n_blocks, (last - start) // NARROW_LANES + 1)
            for b in range(blocks_here):
                _prepare_block(
                    own_points, own_directions, own_scales, own_left_out, start + b * NARROW_LANES, last, dim,
                    unit, panels, axes, state, b,
                )  # fmt: skip
            for i in range(blocks_here * NARROW_LANES):
                n_candidates[i] = 0

            for first in range(0, n_rows, CHUNK):
                real = min(CHUNK, n_rows - first)
                count = round_up(real, TILE_ROWS)
                for b in range(blocks_here):
                    at, place, minima_at = (b * panel_size, b * STATE * NARROW_LANES, b * n_minima * NARROW_LANES)
                    tile.distances(rows, norms, first, count, dim, panels, at, load(state, place), block)
                    if directions.size and tile.any_length(axes, at, dim):
                        along = load(state, place + ALONG * NARROW_LANES)
                        tile.stretch(rows, first, count, dim, axes, at, along, block)
                    if left_out.size:
                        group = load(state, place + GROUP * NARROW_LANES)
                        tile.leave_out(row_groups, first, real, group, splat(np.float32(1)), splat(FAR), block)
                    # Early chunks tighten the limit before they are searched; later ones lower it too little.
                    early = first < max(CHUNK, 32 * length)
                    if early:
                        if first == 0:
                            for j in range(n_minima):
                                store(minima, minima_at + j * NARROW_LANES, splat(FAR))
                        for j in range(count):
                            i = minima_at + ((first + j) & (n_minima - 1)) * NARROW_LANES
                            store(minima, i, minimum(load(minima, i), load(block, j * NARROW_LANES)))
                    chunk = first // CHUNK
                    if early or chunk & (chunk - 1) == 0 or chunk % 4 == 0:
                        _tighten(minima, minima_at, min(n_minima, first + count), length, state, place)
                    limit = load(state, place + LIMIT * NARROW_LANES)
                    for i in range(selection.list_within(block, count, limit, words, listed)):
                        position = get(listed, i)
                        lane, row = position & (NARROW_LANES - 1), first + position // NARROW_LANES
                        slot = get(n_candidates, b * NARROW_LANES + lane)
                        put(n_candidates, b * NARROW_LANES + lane, slot + 1)
                        slot = (slot * n_blocks + b) * NARROW_LANES + lane
                        put(candidates, slot, row)
                        put(filtered, slot, get(block, position))
                        if not early:
                            slot = minima_at + (row & (n_minima - 1)) * NARROW_LANES + lane
                            put(minima, slot, min(get(minima, slot), get(block, position)))
                    if not early and first + real == n_rows:
                        _tighten(minima, minima_at, n_minima, length, state, place)

            for head in range(0, min(blocks_here * NARROW_LANES, span[3] - start), LANES):
                n_lanes, most = min(LANES, span[3] - start - head), 0
                for lane in range(n_lanes):
                    i = head + lane
                    lane_limit = get(state, (i // NARROW_LANES * STATE + LIMIT) * NARROW_LANES + i % NARROW_LANES)
                    end = at = lane * pitch
                    for slot in range(get(n_candidates, i)):
                        put(kept, end, get(members, get(candidates, slot * n_blocks * NARROW_LANES + i)))
                        end += get(filtered, slot * n_blocks * NARROW_LANES + i) <= lane_limit
                    _measure(own_design, own_points, own_directions, own_scales, start + i, kept[at:end], exact[at:end])
                    n_kept[lane] = end - at
                    most = max(most, end - at)
                # A key is a distance with its slot in the lowest bits, so sorting keys sorts the slots.
                slot_bits = 1
                while slot_bits < most:
                    slot_bits = 2 * slot_bits + 1
                for slot in range(most):
                    store(keys, slot * LANES, splat(np.inf))
                for lane in range(n_lanes):
                    for slot in range(n_kept[lane]):
                        bits = np.float64(min(get(exact, lane * pitch + slot), 1e308)).view(np.int64)
                        put(key_bits, slot * LANES + lane, bits & ~slot_bits | slot)
                selection.sort_lanes(keys, most)
                for lane in range(n_lanes):
                    count = n_kept[lane]
                    for rank in range(count):
                        slot = lane * pitch + (get(key_bits, rank * LANES + lane) & slot_bits)
                        put(sorted_distances, rank, get(exact, slot))
                        put(sorted_rows, rank, get(kept, slot))
                        put(sorted_labels, rank, get(labels, get(kept, slot)))
                    at = fit * (radii.size // len(radii)) + start + head + lane
                    _walk(
                        sorted_distances, sorted_rows, sorted_labels, count, length, own_weights, own_ks, tally,
                        radii, votes, at,
                    )  # fmt: skip
