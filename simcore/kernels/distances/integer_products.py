"""Dot products in 16-bit integers, which x86 multiplies twice as fast as float32. They pay with many features.

Each row and each query is rounded to whole multiples of its own step, a fixed fraction of its length. So the error
is relative, as float32's is. Features k and k + half share a 32-bit lane.
"""

import math
from typing import NamedTuple

import numpy as np

from simcore.kernels.distances.blocks import DenseRows
from simcore.kernels.jit import Array, allocator, helper, inlined
from simcore.kernels.vectors import (
    LANES32,
    TILE_ROWS,
    Vector,
    aligned,
    as_single,
    fma,
    get,
    load,
    load_first,
    maximum,
    minimum,
    paired,
    put,
    splat,
    square_root,
    store,
    store_first,
    tile_products,
)

STEPS = 32_000  # in a length. No feature overflows 16 bits, and no dot product 32.
LEAST_NORM = np.float32(1e-30)  # shorter points get the step of one this long
MOST_FEATURES = 512  # with more, the error leaves too many calls close
FEWEST_QUERIES = 256  # that repay rounding the rows


class Rounded(NamedTuple):
    """The arrays are flat, and empty where products are taken in float32."""

    rows: Array  # [member, pair]
    row_steps: Array  # [member]
    panels: Array  # [block, pair, lane]
    query_steps: Array  # [block, lane]


@inlined
def _n_pairs(dim: int) -> int:
    return (dim + 1) // 2


@allocator
def new_rounded(capacity: int, dim: int, n_blocks: int) -> Rounded:
    return Rounded(
        aligned(capacity * _n_pairs(dim), np.int32),
        aligned(capacity, np.float32),
        aligned(n_blocks * _n_pairs(dim) * LANES32, np.int32),
        aligned(n_blocks * LANES32, np.float32),
    )


@inlined
def rounding_error(dim: int) -> float:
    """What it adds to the `error` of `float32_filter`.

    Rounding moves a point by at most √dim / 2 steps, and so a distance by 2 |q| |x| √dim / STEPS, to first order.
    And 2 |q| |x| < 0.58 (3 |q|² + |x|²).
    """
    return 0.6 * math.sqrt(dim) / STEPS


@helper
def round_rows(rows: DenseRows, count: int, out: Rounded) -> None:
    """The first `count`, which include the padding."""
    dim = rows.dim
    half = _n_pairs(dim)
    for member in range(count):
        step = np.float32(math.sqrt(max(get(rows.norms, member), LEAST_NORM)) / STEPS)
        put(out.row_steps, member, step)
        per_step = splat(np.float32(1) / step)
        for k in range(0, half, LANES32):
            low = load_first(rows.coordinates, member * dim + k, half - k)
            high = load_first(rows.coordinates, member * dim + half + k, dim - half - k)
            store_first(out.rows, member * half + k, paired(low * per_step, high * per_step), half - k)


@inlined
def round_block(panels: Array, block: int, dim: int, norms: Vector, out: Rounded) -> None:
    """From a panel of −2q and norms of |q|²."""
    half = _n_pairs(dim)
    steps = square_root(maximum(norms, splat(LEAST_NORM))) * splat(np.float32(2 / STEPS))
    store(out.query_steps, block * LANES32, steps)
    per_step = splat(np.float32(1)) / steps
    for k in range(half):
        at = (block * dim + k) * LANES32
        high = load(panels, at + half * LANES32) if half + k < dim else splat(np.float32(0))
        store(out.panels, (block * half + k) * LANES32, paired(load(panels, at) * per_step, high * per_step))


@helper
def from_integers(
    rows: DenseRows, rounded: Rounded, first: int, count: int, block: int, norms: Vector, out: Array
) -> Vector:
    """As `blocks.from_products`."""
    half = _n_pairs(rows.dim)
    steps = load(rounded.query_steps, block * LANES32)
    least = splat(get(rows.norms, len(rows.norms) - 1))
    for j in range(0, count, TILE_ROWS):
        tile = tile_products(
            rounded.rows, (first + j) * half, half, half, rounded.panels, block * half * LANES32, splat(np.int32(0))
        )
        tile_least = splat(np.float32(np.inf))  # `least` itself has no register
        for r in range(TILE_ROWS):
            row_step = splat(get(rounded.row_steps, first + j + r))
            distance = fma(as_single(tile[r]) * steps, row_step, norms + splat(get(rows.norms, first + j + r)))
            tile_least = minimum(distance, tile_least) if r else distance
            store(out, (j + r) * LANES32, distance)
        least = minimum(least, tile_least)
    return least
