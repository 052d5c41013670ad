"""Choosing the nearest rows in all lanes at once, with few branches."""

import numpy as np

from simcore.kernels.jit import Array, helper
from simcore.kernels.vector import (
    LANES,
    NARROW_LANES,
    Vector,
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
WORD_ROWS = 2  # rows whose comparisons share one word of bits


@helper
def kth_bound(minima: Array, at: int, count: int, k: int) -> Vector:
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
def list_within(block: Array, count: int, limit: Vector, words: Array, out: Array) -> int:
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
def sort_lanes(keys: Array, count: int) -> None:
    """Sort each lane, by Batcher's merge exchange."""
    top = 1
    while 2 * top < count:
        top *= 2
    bit = top
    while bit:
        reach, gap, side = top, bit, 0
        while True:
            low = side
            while low + gap < count:
                a, b = load(keys, low * LANES), load(keys, (low + gap) * LANES)
                store(keys, low * LANES, minimum(a, b))
                store(keys, (low + gap) * LANES, maximum(a, b))
                low = ((low | bit) + 1) & ~bit | side
            if reach == bit:
                break
            reach, gap, side = reach // 2, reach - bit, bit
        bit //= 2
