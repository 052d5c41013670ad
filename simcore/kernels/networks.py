"""Sorting networks, which order every lane of keys[slot, lane] at once. Keys in float32 must be positive."""

from typing import Any

import numpy as np

from simcore.kernels.jit import Array, helper, inlined
from simcore.kernels.vectors import (
    Vector,
    in_order,
    load,
    load_register,
    lowest_bit,
    minimum,
    splat,
    store,
    store_register,
    width,
)

RUN = 8  # slots that are ordered in registers, half a vector at a time


@inlined
def power_of_two(least: int) -> int:
    """The smallest that is at least `least`, and at least RUN."""
    power = RUN
    while power < least:
        power *= 2
    return power


@inlined
def _load_four(keys: Array, at: int, step: int) -> Any:
    return (
        load_register(keys, at),
        load_register(keys, at + step),
        load_register(keys, at + 2 * step),
        load_register(keys, at + 3 * step),
    )


@inlined
def _store_run(keys: Array, at: int, step: int, run: Any) -> None:
    for i in range(RUN):
        store_register(keys, at + i * step, run[i])


@inlined
def _sort_four(four: Any) -> Any:
    a, b, c, d = four
    (a, b), (c, d) = in_order(a, b), in_order(c, d)
    (a, c), (b, d) = in_order(a, c), in_order(b, d)
    b, c = in_order(b, c)
    return a, b, c, d


@inlined
def sort_eight(first_four: Any, second_four: Any) -> Any:
    """Batcher's odd-even network. Each line is one of its stages."""
    a, b, c, d = _sort_four(first_four)
    e, f, g, h = _sort_four(second_four)
    (a, e), (b, f), (c, g), (d, h) = in_order(a, e), in_order(b, f), in_order(c, g), in_order(d, h)
    (c, e), (d, f) = in_order(c, e), in_order(d, f)
    (b, c), (d, e), (f, g) = in_order(b, c), in_order(d, e), in_order(f, g)
    return a, b, c, d, e, f, g, h


@inlined
def _merge_run(keys: Array, at: int, step: int, n_stages: int) -> None:
    a, b, c, d = _load_four(keys, at, step)
    e, f, g, h = _load_four(keys, at + 4 * step, step)
    (a, e), (b, f), (c, g), (d, h) = in_order(a, e), in_order(b, f), in_order(c, g), in_order(d, h)
    if n_stages > 1:
        (a, c), (b, d), (e, g), (f, h) = in_order(a, c), in_order(b, d), in_order(e, g), in_order(f, h)
    if n_stages > 2:
        (a, b), (c, d), (e, f), (g, h) = in_order(a, b), in_order(c, d), in_order(e, f), in_order(g, h)
    _store_run(keys, at, step, (a, b, c, d, e, f, g, h))


@helper
def _merge(keys: Array, first: int, size: int, descending: bool) -> None:
    """Sort a bitonic sequence, up to three stages for each trip to memory. To descend, it runs backwards."""
    origin = (first + size - 1 if descending else first) * width(keys)
    step = -width(keys) if descending else width(keys)
    unsorted = size  # the length of the pieces that are still only bitonic
    while unsorted > 1:
        n_stages = (lowest_bit(unsorted) + 2) % 3 + 1  # so that every later trip has three
        gap = unsorted >> 3
        for i in range(size >> 3):
            at = origin + ((i & -gap) * RUN + (i & (gap - 1))) * step
            _merge_run(keys, at, gap * step, n_stages)
            _merge_run(keys, at + width(keys) // 2, gap * step, n_stages)
        unsorted >>= n_stages


@helper
def sort(keys: Array, first: int, count: int, descending: bool) -> None:
    """Of a power of two of slots. Its halves, and theirs, are sorted in opposite directions and merged."""
    for start in range(0, count, RUN):
        backwards = (start & RUN) != 0 if count > RUN else descending
        at = (first + start + RUN - 1 if backwards else first + start) * width(keys)
        step = -width(keys) if backwards else width(keys)
        for half in (at, at + width(keys) // 2):
            _store_run(
                keys, half, step, sort_eight(_load_four(keys, half, step), _load_four(keys, half + 4 * step, step))
            )
    size = 2 * RUN
    while size <= count:
        start = 0
        while start < count:  # a range with this step would divide
            _merge(keys, first + start, size, (start & size) != 0 if size < count else descending)
            start += size
        size *= 2


@helper
def merge_into_head(keys: Array, head: int, first: int, count: int) -> Vector:
    """Exchange the head's keys for lesser ones among `count` slots from `first`, and return the least left there.

    Those slots are sorted downwards, so that the lesser of them and the head's last, one by one, are bitonic.
    """
    lanes = width(keys)
    sort(keys, first, count, True)
    least = splat(keys.dtype.type(np.inf))
    for i in range(count):
        low, high = in_order(load(keys, (head - count + i) * lanes), load(keys, (first + i) * lanes))
        store(keys, (head - count + i) * lanes, low)
        store(keys, (first + i) * lanes, high)
        least = minimum(least, high)
    _merge(keys, 0, head, False)
    return least


@inlined
def sortable(count: int) -> int:
    """The least number of slots from `count` that `sort_all` takes: a power of two, or the sum of two."""
    head = power_of_two(count) // 2
    return head + power_of_two(count - head) if count > RUN else RUN


@helper
def sort_all(keys: Array, n_slots: int) -> None:
    """Upwards, for a number of slots that is `sortable`."""
    head = power_of_two(n_slots + 1) // 2
    sort(keys, 0, head, False)
    if n_slots > head:
        merge_into_head(keys, head, head, n_slots - head)
        _merge(keys, head, n_slots - head, False)
