"""The one multiply-add tile, and the squared distances that are built on it.

Query points lie in the lanes. A panel holds one vector per feature; a block of distances holds one vector per
design row. Everything here serves float64 and float32 alike.
"""

from typing import Any

from simcore.kernels.jit import Array, helper, inlined
from simcore.kernels.vector import (
    Vector,
    fma,
    get,
    load,
    maximum,
    minimum,
    put,
    splat,
    store,
    total,
    where_equal,
    width,
)

# Six rows of two registers, the panel's two and a broadcast fill AVX2's sixteen.
TILE_ROWS = 6


@inlined
def round_up(count: int, step: int) -> int:
    return (count + step - 1) // step * step


@inlined
def products(
    rows: Array, at: int, stride: int, depth: int, panel: Array, panel_at: int, start: Vector, step: int = 1
) -> Any:
    """start + Σ_k row[k × step] × panel[k], for the six rows that begin at `at`."""
    a = b = c = d = e = f = start
    for k in range(depth):
        column = load(panel, panel_at + k * width(panel))
        a = fma(splat(get(rows, at + k * step)), column, a)
        b = fma(splat(get(rows, at + k * step + stride)), column, b)
        c = fma(splat(get(rows, at + k * step + 2 * stride)), column, c)
        d = fma(splat(get(rows, at + k * step + 3 * stride)), column, d)
        e = fma(splat(get(rows, at + k * step + 4 * stride)), column, e)
        f = fma(splat(get(rows, at + k * step + 5 * stride)), column, f)
    return a, b, c, d, e, f


@helper
def pack(points: Array, first: int, last: int, dim: int, factor: float, panel: Array, panel_at: int) -> None:
    """Transpose points, times a factor, into a panel. Lanes past `last` repeat it."""
    lanes, stride = width(panel), points.shape[1]
    for lane in range(lanes):
        at = min(first + lane, last) * stride
        for k in range(dim):
            put(panel, panel_at + k * lanes + lane, factor * get(points, at + k))


@inlined
def dot(left: Array, left_at: int, right: Array, right_at: int, dim: int) -> Vector:
    """Lane by lane, the dot product of two panels."""
    result = load(left, left_at) * load(right, right_at)
    for k in range(width(left), dim * width(left), width(left)):
        result = fma(load(left, left_at + k), load(right, right_at + k), result)
    return result


@inlined
def any_length(panel: Array, at: int, dim: int) -> bool:
    return total(dot(panel, at, panel, at, dim)) > 0


@helper
def gather(design: Array, members: Array, dim: int, factor: float, far: float, rows: Array, norms: Array) -> None:
    """Copy the members, times a factor, to dense rows. The padding after them is infinitely far."""
    for j in range(len(members)):
        at, norm = get(members, j) * design.shape[1], 0.0
        for k in range(dim):
            value = factor * get(design, at + k)
            put(rows, j * dim + k, value)
            norm += value * value
        put(norms, j, norm)
    for j in range(len(members), min(len(members) + 2 * TILE_ROWS, len(norms))):
        put(norms, j, far)
        for k in range(dim):
            put(rows, j * dim + k, 0.0)


@helper
def list_members(weights: Array, members: Array) -> int:
    """List the rows that any of the weightings holds, and count them."""
    count = 0
    for j in range(weights.shape[1]):
        for s in range(weights.shape[0]):
            if weights[s, j] > 0:
                members[count] = j
                count += 1
                break
    return count


@helper
def distances(
    rows: Array, norms: Array, first: int, count: int, dim: int, panel: Array, panel_at: int, own: Vector, out: Array
) -> Vector:
    """|q|² − 2 q·x + |x|², from a panel of −2q and own = |q|². Returns the least."""
    least = splat(get(norms, len(norms) - 1))
    for j in range(0, count, TILE_ROWS):
        tile = products(rows, (first + j) * dim, dim, dim, panel, panel_at, own)
        for r in range(TILE_ROWS):
            distance = tile[r] + splat(get(norms, first + j + r))
            least = minimum(least, distance)
            store(out, (j + r) * width(out), distance)
    return least


@helper
def stretch(
    rows: Array, first: int, count: int, dim: int, panel: Array, panel_at: int, own: Vector, out: Array
) -> None:
    """Add (u·x − u·q)², a rank-one change of metric, from a panel of u and own = −u·q."""
    for j in range(0, count, TILE_ROWS):
        tile = products(rows, (first + j) * dim, dim, dim, panel, panel_at, own)
        for r in range(TILE_ROWS):
            at = (j + r) * width(out)
            store(out, at, fma(tile[r], tile[r], load(out, at)))


@inlined
def _joined(result: Vector, gap: Vector, scale: Vector, widest: bool) -> Vector:
    return maximum(result, gap * scale * gap) if widest else fma(gap * scale, gap, result)


@helper
def differences(
    rows: Array, first: int, count: int, dim: int, panel: Array, scales: Array, at: int, widest: bool, out: Array
) -> None:
    """Distances from the differences themselves, where dot products would lose digits or cannot serve.

    Each feature has its own scale in each lane. `widest` takes the largest term instead of the sum.
    """
    for j in range(0, count, 3):  # three chains of additions at once; the rows are padded
        a = b = c = splat(0.0)
        for k in range(dim):
            query, scale = load(panel, at + k * width(out)) * splat(0.5), load(scales, at + k * width(out))
            a = _joined(a, query + splat(get(rows, (first + j) * dim + k)), scale, widest)
            b = _joined(b, query + splat(get(rows, (first + j + 1) * dim + k)), scale, widest)
            c = _joined(c, query + splat(get(rows, (first + j + 2) * dim + k)), scale, widest)
        store(out, j * width(out), a)
        store(out, (j + 1) * width(out), b)
        store(out, (j + 2) * width(out), c)


@helper
def leave_out(groups: Array, first: int, count: int, own: Vector, scale: Vector, far: Vector, out: Array) -> None:
    """Scale the distances, and move the rows of each query's own group far away."""
    for j in range(count):
        at = j * width(out)
        store(out, at, where_equal(splat(get(groups, first + j)), own, far, load(out, at) * scale))
