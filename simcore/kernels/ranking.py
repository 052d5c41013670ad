"""From float32 distances to the exact order of each query's nearest rows.

A key is a float32 distance with its slot in the lowest bits. Keys that are too close to call are measured again
in float64, from the differences. So the order is that of float64, and duplicates lie at exactly zero.
"""

from typing import NamedTuple

import numpy as np

from simcore.kernels.jit import Array, allocator, helper, inlined
from simcore.kernels.selection import ANY, FAR, NEAR
from simcore.kernels.sorting import RUN, sort_head
from simcore.kernels.vector import (
    LANES,
    NARROW_LANES,
    Vector,
    aligned,
    fma,
    get,
    lanes_at_most,
    load,
    load_first,
    lowest_bit,
    maximum,
    minimum,
    put,
    splat,
    store,
    tagged,
    total,
    where_at_most,
)


class Space(NamedTuple):
    """One fit's exact coordinates. Rows are numbered by their place among the members."""

    design: Array
    members: Array
    points: Array
    directions: Array
    feature_scales: Array


class Lists(NamedTuple):
    """A block's lists, as [rank, lane]."""

    keys: Array
    rows: Array  # the same memory: once they are ordered, the keys give way to their rows
    exact: Array  # NaN until it is measured
    close: Array  # [rank]: a bit for each lane whose next key is too close to call
    counts: Array  # [lane]
    limits: Array


@inlined
def power_of_two(least: int) -> int:
    power = RUN
    while power < least:
        power *= 2
    return power


@allocator
def new_lists(slots: int) -> Lists:
    keys, exact = aligned(slots * NARROW_LANES, np.float32), aligned((slots + 1) * NARROW_LANES, np.float64)
    counts, limits = aligned(NARROW_LANES, np.float32), aligned(NARROW_LANES, np.float32)
    return Lists(keys, keys.view(np.int32), exact, np.empty(slots + 1, np.int64), counts, limits)


@inlined
def measure(space: Space, query: int, row: int) -> float:
    design, members, points, directions, feature_scales = space
    stride = design.shape[1]
    at, row_at = query * stride, get(members, row) * stride
    squares = along = splat(0.0)
    k = 0
    while k < stride:
        gap = load_first(design, row_at + k, stride - k) - load_first(points, at + k, stride - k)
        squares = fma(
            gap * load_first(feature_scales, at + k, stride - k) if feature_scales.size else gap, gap, squares
        )
        if directions.size:
            along = fma(gap, load_first(directions, at + k, stride - k), along)
        k += LANES
    return total(squares) + total(along) * total(along) if directions.size else total(squares)


@inlined
def _shell_sort(exact: Array, rows: Array, first: int, end: int) -> None:
    """Of one lane's places from `first` to `end`. There are two, as a rule, but there may be all."""
    gap = NARROW_LANES
    while 9 * gap < end - first:
        gap = 3 * gap + NARROW_LANES
    while gap > 0:
        for start in range(first + gap, end, NARROW_LANES):
            at, distance, row = start, get(exact, start), get(rows, start)
            while at - gap >= first and get(exact, at - gap) > distance:
                put(exact, at, get(exact, at - gap))
                put(rows, at, get(rows, at - gap))
                at -= gap
            put(exact, at, distance)
            put(rows, at, row)
        gap = (gap - NARROW_LANES) // 3


@inlined
def _row_of(key: int, mask: int, lane: int, candidates: Array, pitch: int) -> int:
    return get(candidates, (key & mask) * pitch + lane) if pitch else key & mask


@helper
def rank(
    space: Space, lists: Lists, count: int, length: int, growth: Vector, slack: Vector, candidates: Array, pitch: int,
    first: int, n_lanes: int,
) -> None:  # fmt: skip
    """Order the first `length` of each lane's `count` distances, and list the rows tied with those too.

    No row beyond distance × growth + slack is truly as near. A slot's row is candidates[slot × pitch + lane],
    or with no pitch the slot itself.
    """
    keys, rows, exact, close, counts, limits = lists
    head = power_of_two(min(length, count))
    padded = max((count + head - 1) & -head, head)
    mask, far, zero = power_of_two(padded) - 1, splat(FAR), splat(np.float32(0))
    for slot in range(padded):
        distance = maximum(load(keys, slot * NARROW_LANES), splat(NEAR)) if slot < count else far
        store(keys, slot * NARROW_LANES, tagged(distance, mask, slot))
    following, present = sort_head(keys, padded, head, far), zero
    for place in range(head - 1, -1, -1):
        key = load(keys, place * NARROW_LANES)
        limit = tagged(minimum(fma(tagged(key, mask, mask), growth, slack), splat(ANY)), mask, mask)
        put(close, place, lanes_at_most(following, limit))
        if place == min(length, head) - 1:
            store(limits, 0, limit)
        following, present = key, present + where_at_most(key, splat(ANY), splat(np.float32(1)), zero)
    store(counts, 0, present)
    for at in range(0, (head + 1) * NARROW_LANES, LANES):
        store(exact, at, splat(np.nan))
    for at in range(head * NARROW_LANES):
        put(rows, at, _row_of(get(rows, at), mask, at & (NARROW_LANES - 1), candidates, pitch))

    settled = -1 << n_lanes
    for place in range(min(length, head)):
        starting, settled = get(close, place) & ~settled, get(close, place) | -1 << n_lanes
        while starting:
            lane, starting = lowest_bit(starting), starting & (starting - 1)
            last = place + 1
            while last < head and get(close, last) >> lane & 1:
                last += 1
            end = min(last + 1, head) * NARROW_LANES + lane
            if last == head:  # the close calls run on into the unordered rest
                for at in range(end, padded * NARROW_LANES, NARROW_LANES):
                    if get(keys, at) <= get(limits, lane):
                        put(rows, end, _row_of(get(rows, at), mask, lane, candidates, pitch))
                        end += NARROW_LANES
                put(counts, lane, end // NARROW_LANES)
            for at in range(place * NARROW_LANES + lane, end, NARROW_LANES):
                put(exact, at, measure(space, first + lane, get(rows, at)))
            _shell_sort(exact, rows, place * NARROW_LANES + lane, end)
