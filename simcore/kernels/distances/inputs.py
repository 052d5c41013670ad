"""The rows and queries between which distances are measured, both in whitened coordinates."""

from typing import NamedTuple

from simcore.kernels.jit import ABSENT, Array, Int2, Real2, Real3, helper, inlined

GROUP, SCALE = range(2)  # the last axis of `Queries.left_out`
UNUSED = -1.0  # in place of a group, for the queries that only pad a fit's list


class DesignRows(NamedTuple):
    points: Real3  # [fit, row, feature]
    weights: Real3  # [fit, weighting, row]: how often each resample holds each row, in whole numbers
    groups: Real2  # [fit or 1, row]
    labels: Int2  # [fit or 1, row]


class Queries(NamedTuple):
    """The points to score, each with its own changes to the metric. All but `points` may be `ABSENT`.

    A row at Δ from a query has D² = scale × (Σ_k feature_scale_k Δ_k² + (u · Δ)²).
    Its direction u is its gain × its axis. Where there are gains but no axes, each axis is the query itself.
    """

    points: Real3  # [fit or 1, query, feature]
    axes: Real3 = ABSENT  # [fit, query, feature]
    feature_scales: Real3 = ABSENT  # [fit, query, feature], at least 1
    left_out: Real3 = ABSENT  # [fit, query, 2]: the group whose rows the query does not see, and its scale
    gains: Real3 = ABSENT  # [fit, query, 1]


@inlined
def place_of(values: Array, fit: int) -> int:
    """The fit's index in values[fit or 1, …]."""
    return fit if len(values) > 1 else 0


@helper
def skip_unused(queries: Queries, fit: int, first: int, end: int, filler: float, out: Array) -> int:
    """The end of the fit's queries without its unused ones, which get a filler in out[weighting, rung, query]."""
    used = end
    while queries.left_out.size and used > first and queries.left_out[fit, used - 1, GROUP] == UNUSED:
        used -= 1
    for weighting in range(out.shape[0]):
        for rung in range(out.shape[1]):
            for query in range(used, end):
                out[weighting, rung, query] = filler
    return used
