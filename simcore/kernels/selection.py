"""Sieving a large design: keeping, in all lanes at once, only the rows that may be among the nearest."""

from typing import NamedTuple

import numpy as np

from simcore.kernels.jit import Array, allocator, helper
from simcore.kernels.tile import TILE_ROWS
from simcore.kernels.vector import (
    NARROW_LANES,
    Vector,
    aligned,
    fma,
    get,
    lanes_at_most,
    load,
    lowest_bit,
    maximum,
    minimum,
    put,
    splat,
    store,
    where_at_most,
)

FAR = np.float32(1e37)  # a row that is absent
ANY = np.float32(1e36)  # a limit that admits every row that is present
NEAR = np.float32(1e-30)  # as good as zero, and no subnormal
WORD_ROWS = 2  # rows whose comparisons share one word of bits
CHUNK = 32 * TILE_ROWS


class Sieve(NamedTuple):
    """Row j counts towards minimum j mod their number. The k-th least of those bounds the k-th distance."""

    chunk: Array  # [row, lane]
    minima: Array  # [block, minimum, lane]
    limits: Array  # [block, lane]
    counts: Array
    candidates: Array  # [slot, block, lane]
    distances: Array
    words: Array
    listed: Array
    fresh: Array  # [block]: candidates since the limit was last set


@allocator
def new_sieve(slots: int, n_blocks: int, n_minima: int) -> Sieve:
    """With room for every row to be a candidate, as under heavy ties. Pages that stay unused cost nothing."""
    lanes = n_blocks * NARROW_LANES
    return Sieve(
        aligned(CHUNK * NARROW_LANES, np.float32),
        aligned(n_minima * lanes, np.float32),
        aligned(lanes, np.float32),
        np.empty(lanes, np.int64),
        np.empty(slots * lanes, np.int32),
        aligned(slots * lanes, np.float32),
        np.empty(CHUNK + 2, np.int64),
        np.empty(CHUNK * NARROW_LANES, np.int64),
        np.empty(n_blocks, np.int64),
    )


@helper
def _kth_bound(minima: Array, at: int, count: int, k: int) -> Vector:
    """A value with at least k of the minima, and not many more, at or below it. By bisection."""
    zero, one = splat(np.float32(0)), splat(np.float32(1))
    low, high, found = splat(ANY), zero, zero
    for i in range(at, at + count * NARROW_LANES, NARROW_LANES):
        value = load(minima, i)
        low = minimum(low, value)
        high = maximum(high, where_at_most(value, splat(ANY), value, zero))
        found = found + where_at_most(value, splat(ANY), one, zero)
    wanted = splat(np.float32(k))
    high = where_at_most(wanted, found, high, splat(ANY))
    for _ in range(14):
        if lanes_at_most(found, splat(np.float32(k + 1 + k // 8))) == (1 << NARROW_LANES) - 1:
            break
        middle = (low + high) * splat(np.float32(0.5))
        even, odd = zero, zero
        for i in range(at, at + count * NARROW_LANES, 2 * NARROW_LANES):
            even = even + where_at_most(load(minima, i), middle, one, zero)
            odd = odd + where_at_most(load(minima, i + NARROW_LANES), middle, one, zero)
        below = even + odd
        high = where_at_most(wanted, below, middle, high)
        low = where_at_most(wanted, below, low, middle)
        found = where_at_most(wanted, below, below, found)
    return high


@helper
def _list_within(block: Array, count: int, limit: Vector, words: Array, out: Array) -> int:
    """List the positions in the block that are at or below their lane's limit, and count them."""
    n_words = 0
    for at in range(0, count * NARROW_LANES, WORD_ROWS * NARROW_LANES):
        bits = lanes_at_most(load(block, at), limit)
        bits |= lanes_at_most(load(block, at + NARROW_LANES), limit) << NARROW_LANES
        put(words, 2 * n_words, bits)
        put(words, 2 * n_words + 1, at)
        n_words += bits != 0
    # Each round takes one bit from every word and keeps the words with more: no branch depends on the data.
    n_listed = 0
    while n_words:
        n_kept = 0
        for i in range(n_words):
            bits, at = get(words, 2 * i), get(words, 2 * i + 1)
            put(out, n_listed + i, at + lowest_bit(bits))
            bits &= bits - 1
            put(words, 2 * n_kept, bits)
            put(words, 2 * n_kept + 1, at)
            n_kept += bits != 0
        n_listed += n_words
        n_words = n_kept
    return n_listed


@helper
def clear(sieve: Sieve, block: int) -> None:
    n_minima = len(sieve.minima) // len(sieve.counts)
    for j in range(block * n_minima, (block + 1) * n_minima):
        store(sieve.minima, j * NARROW_LANES, splat(FAR))
    for lane in range(block * NARROW_LANES, (block + 1) * NARROW_LANES):
        put(sieve.counts, lane, 0)


@helper
def lower(sieve: Sieve, block: int, first: int, count: int) -> None:
    """Let all the chunk's rows count towards the minima."""
    n_minima = len(sieve.minima) // len(sieve.counts)
    for j in range(count):
        at = (block * n_minima + ((first + j) & (n_minima - 1))) * NARROW_LANES
        store(sieve.minima, at, minimum(load(sieve.minima, at), load(sieve.chunk, j * NARROW_LANES)))


@helper
def tighten(sieve: Sieve, block: int, length: int, growth: Vector, slack: Vector) -> None:
    """Set the limit past which no row can be among the `length` nearest, or tied with those."""
    n_minima = len(sieve.minima) // len(sieve.counts)
    bound = _kth_bound(sieve.minima, block * n_minima * NARROW_LANES, n_minima, length)
    store(sieve.limits, block * NARROW_LANES, minimum(fma(bound, growth, slack), splat(ANY)))
    sieve.fresh[block] = 0


@helper
def sift(sieve: Sieve, block: int, first: int, count: int, length: int, growth: Vector, slack: Vector) -> None:
    """Keep the chunk's rows that are within the limit."""
    chunk, minima, limits, counts, candidates, distances, words, listed, fresh = sieve
    n_minima, lanes_at = len(minima) // len(counts), block * NARROW_LANES
    n_listed = _list_within(chunk, count, load(limits, lanes_at), words, listed)
    for i in range(n_listed):
        position = get(listed, i)
        lane, row = position & (NARROW_LANES - 1), first + position // NARROW_LANES
        slot = get(counts, lanes_at + lane)
        put(counts, lanes_at + lane, slot + 1)
        put(candidates, slot * len(counts) + lanes_at + lane, row)
        put(distances, slot * len(counts) + lanes_at + lane, get(chunk, position))
        at = lanes_at * n_minima + (row & (n_minima - 1)) * NARROW_LANES + lane
        put(minima, at, min(get(minima, at), get(chunk, position)))
    fresh[block] += n_listed
    if 2 * fresh[block] > length * NARROW_LANES:
        tighten(sieve, block, length, growth, slack)


@helper
def collect(sieve: Sieve, block: int, out: Array) -> int:
    """Copy the block's candidates' distances to out[slot, lane], and return the number of slots."""
    most, lanes_at = 0, block * NARROW_LANES
    for lane in range(NARROW_LANES):
        most = max(most, get(sieve.counts, lanes_at + lane))
        put(sieve.limits, lanes_at + lane, get(sieve.counts, lanes_at + lane))
    counts = load(sieve.limits, lanes_at)
    for slot in range(most):
        distance = load(sieve.distances, slot * len(sieve.counts) + lanes_at)
        store(out, slot * NARROW_LANES, where_at_most(counts, splat(np.float32(slot)), splat(FAR), distance))
    return most
