"""Bringing the nearest candidates to the front of every lane of keys[slot, lane] at once.

A key is a float32 distance with its slot in the lowest bits.
"""

from typing import Any, NamedTuple

from simcore.kernels.distances.float32_filter import ANY, FAR, NEAR, ErrorBound
from simcore.kernels.jit import Array, helper, inlined
from simcore.kernels.networks import RUN, merge_into_head, power_of_two, sort, sort_eight
from simcore.kernels.vectors import (
    LANES32,
    Vector,
    fma,
    lanes_at_most,
    load,
    maximum,
    minimum,
    round_up,
    splat,
    store,
    tagged,
)

LAYERED_FROM = 4  # times the head


@inlined
def _key(distances: Array, slot: int, slot_mask: int) -> Vector:
    return tagged(maximum(load(distances, slot * LANES32), splat(NEAR)), slot_mask, slot)


@inlined
def _four_keys(distances: Array, slot: int, step: int, slot_mask: int) -> Any:
    return (
        _key(distances, slot, slot_mask),
        _key(distances, slot + step, slot_mask),
        _key(distances, slot + 2 * step, slot_mask),
        _key(distances, slot + 3 * step, slot_mask),
    )


@helper
def _make_layers(keys: Array, layer: int, slot_mask: int) -> None:
    """Turn RUN layers of distances into keys, so that each key is less than the one a layer further on."""
    for slot in range(layer):
        run = sort_eight(_four_keys(keys, slot, layer, slot_mask), _four_keys(keys, slot + 4 * layer, layer, slot_mask))
        for i in range(RUN):
            store(keys, (slot + i * layer) * LANES32, run[i])


@inlined
def _pad(keys: Array, first: int, end: int) -> None:
    for slot in range(first, end):
        store(keys, slot * LANES32, splat(FAR))


@inlined
def close_limit(key: Vector, slot_mask: int, bound: ErrorBound) -> Vector:
    """The largest key whose row may truly be as near as this key's. Setting all the slot's bits rounds a key up."""
    limit = fma(tagged(key, slot_mask, slot_mask), bound.growth, bound.slack)
    return tagged(minimum(limit, splat(ANY)), slot_mask, slot_mask)


class SortedKeys(NamedTuple):
    runner_up: Vector  # the least key after the sorted ones
    n_slots: int  # these hold every key within the close limit of the last sorted one
    slot_mask: int


@helper
def sort_nearest(keys: Array, count: int, length: int, bound: ErrorBound) -> SortedKeys:
    """Turn `count` slots of distances into keys, and bring each lane's least `length` to its front, in order.

    The front slots, or head, are sorted first. Later slots are dropped if no lane needs them, and otherwise merged in.
    Layers gather the small keys into few slots, so that most can be dropped.
    """
    head = power_of_two(length)
    n_slots = max(round_up(count, RUN), head)
    slot_mask = power_of_two(n_slots) - 1
    _pad(keys, count, n_slots)
    layer = n_slots
    if n_slots >= LAYERED_FROM * head:
        layer = n_slots // RUN
        _make_layers(keys, layer, slot_mask)
    else:
        for slot in range(n_slots):
            store(keys, slot * LANES32, _key(keys, slot, slot_mask))
    sort(keys, 0, head, False)

    last_at = (length - 1) * LANES32
    limit = close_limit(load(keys, last_at), slot_mask, bound)
    runner_up = splat(FAR)
    first = end = head  # of the slots that wait to be merged
    last_needed = head - 1
    for slot in range(head, n_slots):
        key = load(keys, slot * LANES32)
        is_needed = lanes_at_most(key, limit) != 0
        store(keys, end * LANES32, key)  # no branch, since which slots are needed cannot be foreseen
        end += is_needed
        last_needed = max(last_needed, slot * is_needed)
        if end - first == head:
            runner_up = minimum(runner_up, merge_into_head(keys, head, first, head))
            limit = close_limit(load(keys, last_at), slot_mask, bound)
            first = end
        elif slot - last_needed >= layer:  # a whole layer was dropped, and the later ones are larger
            break
    if end > first:
        size = power_of_two(end - first)
        _pad(keys, end, first + size)
        runner_up = minimum(runner_up, merge_into_head(keys, head, first, size))
        end = first + size
    if length < head:
        runner_up = load(keys, length * LANES32)
    return SortedKeys(runner_up, end, slot_mask)
