"""Decisions without lists of neighbours. A ball grows about each query, and the first class to reach its goal wins.

The ball's radius is bisected until one class surely has its goal within it and every other surely has not, whatever
float32's error. A query for which no such radius turns up is a close call. Radii are squared, as distances are.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from simcore.kernels.distances import blocks
from simcore.kernels.distances.class_rows import gather_classes, new_class_rows
from simcore.kernels.distances.float32_filter import (
    ALL_LANES,
    ERROR,
    FAR,
    LARGEST_ERROR,
    NORM,
    Float32Filter,
    mark_lanes,
    new_filter,
    pack_block,
    single,
    take_rows,
)
from simcore.kernels.distances.inputs import DesignRows, Queries
from simcore.kernels.jit import Array, Bool2, Int1, Int3, Real3, Single3, inlined, kernel, read_span
from simcore.kernels.neighbours.counting import Keys, lay_out, measure_class, new_keys, weight_below
from simcore.kernels.vectors import (
    COARSE_CEILING,
    COARSE_FLOOR,
    COARSE_STEP,
    LANES,
    LANES32,
    Vector,
    aligned,
    fma,
    get,
    lanes_at_most,
    load,
    load_broadcast,
    load_first,
    maximum,
    minimum,
    splat,
    store,
    store_first,
    where_at_most,
    where_equal,
    widened,
)

MOST_RADII = 14
SPARE_CLOSE = 24  # calls, beyond `Race.most_close`
# From so many features and rows, integer products save more than their further close calls cost.
ROUNDED_FEATURES = 12
ROUNDED_ROWS = 200
# Where each of a class's vectors lies in its part of the standings: its nearest distance; its radius at a ball's of 1;
# and the relative and absolute parts of the margin that covers float32's error.
NEAREST, SCALE, RELATIVE, ABSOLUTE = (place * LANES32 for place in range(4))
STANDING_SIZE = 4 * LANES32


class Race(NamedTuple):
    bounds: Int1  # [class + 1]: where each class's rows start
    goals: Int3  # [fit, heat, class]: the weight that each class needs. The heats count equally.
    scales: Single3  # [class, fit, query or 1]: each class's radius, as a multiple of the ball's
    per_class: bool  # whether each class has coordinates of its own. Then the queries are [class × fit].
    most_close: float  # the fraction of the calls so far, beyond which it gives up and marks all the rest as close


class _Pace(NamedTuple):
    """Factors on the radius. They change only the number of radii tried."""

    first_step: float  # from the nearest row
    step: float  # at most, to the second radius; later steps may go further, as rows near a flat need


@inlined
def _enter_class(filter32: Float32Filter, nearest: Vector, scale: Vector, standing: Array) -> None:
    error = load(filter32.per_query, ERROR)
    norm = load(filter32.per_query, NORM)
    relative = fma(single(4.1), error, single(1.1 * COARSE_STEP))
    store(standing, NEAREST, nearest)
    store(standing, SCALE, scale)
    store(standing, RELATIVE, where_at_most(error, single(LARGEST_ERROR), relative, single(np.inf)))
    store(standing, ABSOLUTE, fma(single(8.8) * error, norm, single(2 * COARSE_FLOOR)))  # `norm` is rough too


@inlined
def _first_guess(standings: Array, n_classes: int) -> Any:
    """The class with the nearest row, and a radius between that row and the nearest of another class."""
    leader = single(0)
    least = second = splat(FAR)
    for c in range(n_classes):
        radius = load(standings, c * STANDING_SIZE + NEAREST) / load(standings, c * STANDING_SIZE + SCALE)
        leader = where_at_most(least, radius, leader, single(c))
        second = minimum(second, maximum(least, radius))
        least = minimum(least, radius)
    return leader, (least + second) * single(0.5)


@inlined
def _weight_within(keys: Keys, standing: Array, c: int, goal: int, radius: Vector) -> Vector:
    if goal == 1:
        return where_at_most(load(standing, NEAREST), radius, single(1), single(0))
    return weight_below(keys, c, radius)


@inlined
def _run_heat(keys: Keys, standings: Array, goals: Array, pace: _Pace) -> Any:
    """Each lane's winner, and a bit for each lane that has one."""
    zero = single(0)
    one = single(1)
    leader, radius = _first_guess(standings, len(goals))
    radius = radius * single(pace.first_step)
    low = zero
    high = splat(FAR)
    step = pace.step
    settled = 0
    for _ in range(MOST_RADII):
        n_filled = widest = best_progress = zero
        next_leader = leader
        for c in range(len(goals)):
            standing = standings[c * STANDING_SIZE :]
            goal = get(goals, c)
            class_radius = radius * load(standing, SCALE)
            margin = fma(class_radius, load(standing, RELATIVE), load(standing, ABSOLUTE))
            widest = maximum(widest, class_radius + margin)
            # Any doubt goes against the leader.
            class_radius = where_equal(leader, single(c), class_radius - margin, class_radius + margin)
            weight = _weight_within(keys, standing, c, goal, class_radius)
            n_filled = n_filled + where_at_most(single(goal), weight, one, zero)
            # Just where a class has its goal, its progress is 1 or more.
            progress = (weight + where_equal(leader, single(c), single(0.5), single(0.25))) * single(1 / goal)
            next_leader = where_at_most(progress, best_progress, next_leader, single(c))
            best_progress = maximum(progress, best_progress)

        is_won = where_equal(next_leader, leader, n_filled, zero)
        settled = (
            lanes_at_most(one, is_won) & lanes_at_most(is_won, one) & lanes_at_most(widest, single(COARSE_CEILING))
        )
        if settled == ALL_LANES:
            break
        leader = next_leader
        low = where_equal(n_filled, zero, radius, low)
        high = where_at_most(single(2), n_filled, radius, high)
        middle = maximum((low + high) * single(0.5), radius * single(1 / step))
        radius = where_equal(n_filled, one, radius, minimum(middle, radius * single(step)))
        step *= 1.3
    return leader, settled


@inlined
def _credit(winner: Vector, share: float, fit: int, first: int, count: int, out: Array) -> None:
    n_classes, n_fits, n_queries = out.shape
    for c in range(n_classes):
        won = widened(where_equal(winner, single(c), single(share), single(0)))
        for half in range(1 + (count > LANES)):
            at = (c * n_fits + fit) * n_queries + first + half * LANES
            left = count - half * LANES
            store_first(out, at, load_first(out, at, left) + won[half], left)


@kernel
def run_race(design: DesignRows, queries: Queries, race: Race, span: Int1, out: Real3, close: Bool2) -> None:
    """Add each class's share of the heats to out[class, fit, query], and set close[fit, query] where one is in doubt.

    There is one weighting, of whole numbers. The queries may have directions, but no other change to the metric.
    """
    first_fit, end_fit, first_query, end_query = read_span(span)
    n_classes, n_fits, _ = out.shape
    _, n_rows, dim = design.points.shape
    n_heats = race.goals.shape[1]
    classes = new_class_rows(design, n_classes)
    may_round = dim >= ROUNDED_FEATURES and n_rows >= ROUNDED_ROWS
    filter32 = new_filter(classes.rows, queries, end_query - first_query, 1, may_round)
    keys = new_keys(classes)
    standings = aligned(n_classes * STANDING_SIZE, np.float32)

    patience = float(SPARE_CLOSE)
    for fit in range(first_fit, end_fit):
        unit = 1 / (blocks.magnitude_bound(design.points[fit]) * math.sqrt(dim))
        gather_classes(design, fit, race.bounds, unit, classes)
        take_rows(filter32, classes.ends[-1])
        lay_out(classes, keys)
        largest_goal = race.goals[fit].max()
        pace = _Pace(largest_goal ** (2 / (dim + 2)), 1.15 * 2 ** (4 / (dim + 2)))
        for first in range(first_query, end_query, LANES32):
            count = end_query - first
            if patience < 0:
                mark_lanes(close[fit], first, ALL_LANES, count)
                continue
            for c in range(n_classes):
                if c == 0 or race.per_class:
                    pack_block(queries, c * n_fits + fit, first, end_query - 1, unit, filter32, 0)
                nearest = measure_class(filter32, classes.starts[c], classes.ends[c], largest_goal > 1, keys)
                scale = load_broadcast(race.scales, c * n_fits + fit, first, count)
                scale = where_equal(scale, single(0), single(1), scale)  # in the lanes past `count`
                _enter_class(filter32, nearest, scale, standings[c * STANDING_SIZE :])
            for heat in range(n_heats):
                winner, settled = _run_heat(keys, standings, race.goals[fit, heat], pace)
                _credit(winner, 1 / n_heats, fit, first, count, out)
                n_close = mark_lanes(close[fit], first, ALL_LANES & ~settled, count)
                patience += (race.most_close * LANES32 - n_close) / n_heats
