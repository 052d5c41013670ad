"""A block's distances as 16-bit keys, so that the weight of a class within any radius is quickly counted."""

from typing import NamedTuple

import numpy as np

from simcore.kernels.distances.class_rows import ClassRows
from simcore.kernels.distances.float32_filter import FAR, Float32Filter, block_distances
from simcore.kernels.jit import Array, allocator, helper, inlined
from simcore.kernels.vectors import (
    LANES32,
    TILE_ROWS,
    Vector,
    aligned,
    as_single,
    coarse,
    get,
    load,
    minimum,
    minus_one_below,
    put,
    round_up,
    splat,
    store,
)

CHUNK = 10 * TILE_ROWS  # rows that are measured together
QUAD = 4  # keys of one weight, which are counted together
HEAVIEST_CLASS = 2**15 - 1


class Keys(NamedTuple):
    """Each class's fill whole quads. The gaps are infinitely far."""

    keys: Array  # [slot, lane], flat
    places: Array  # [gathered row]: where its slot starts
    quad_weights: Array  # [quad]
    first_quads: Array  # [class + 1]
    distances: Array  # working space


@allocator
def new_keys(classes: ClassRows) -> Keys:
    capacity = len(classes.weights)
    return Keys(
        aligned(capacity * QUAD * LANES32, np.int16),
        np.empty(capacity, np.int64),
        np.empty(capacity, np.int16),
        np.zeros(len(classes.starts) + 1, np.int64),
        aligned(CHUNK * LANES32, np.float32),
    )


@helper
def lay_out(classes: ClassRows, out: Keys) -> None:
    """Give each of a fit's members a slot."""
    slot = 0
    for c in range(len(classes.starts)):
        end = classes.ends[c]
        for row in range(classes.starts[c], end):
            weight = get(classes.weights, row)
            put(out.places, row, slot * LANES32)
            put(out.quad_weights, slot // QUAD, weight)
            slot += 1
            if row + 1 == end or get(classes.weights, row + 1) != weight:
                for gap in range(slot, round_up(slot, QUAD)):
                    store(out.keys, gap * LANES32, coarse(splat(FAR)))
                slot = round_up(slot, QUAD)
        out.first_quads[c + 1] = slot // QUAD


@inlined
def measure_class(filter32: Float32Filter, first: int, end: int, keeps_keys: bool, out: Keys) -> Vector:
    """From the filter's one block to the gathered rows from `first` to `end`. Returns the least distance."""
    least = splat(FAR)
    for start in range(first, end, CHUNK):
        count = min(CHUNK, end - start)
        least = minimum(least, block_distances(filter32, 0, start, count, out.distances))
        for j in range(count if keeps_keys else 0):
            store(out.keys, get(out.places, start + j), coarse(load(out.distances, j * LANES32)))
    return least


@inlined
def weight_below(keys: Keys, c: int, radius: Vector) -> Vector:
    """Of a class's rows. None is counted that is not nearer, and all are that are nearer by a coarse step."""
    limit = coarse(radius)
    weight = splat(np.int16(0))
    for quad in range(get(keys.first_quads, c), get(keys.first_quads, c + 1)):
        at = quad * QUAD * LANES32
        minus_count = minus_one_below(load(keys.keys, at), limit)
        for slot in range(1, QUAD):
            minus_count = minus_count + minus_one_below(load(keys.keys, at + slot * LANES32), limit)
        weight = weight - minus_count * splat(get(keys.quad_weights, quad))
    return as_single(weight)
