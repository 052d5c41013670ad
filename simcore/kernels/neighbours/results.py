"""What is to be read off one fit's ordered lists, and where it goes."""

from typing import NamedTuple

from simcore.kernels.distances.blocks import pack
from simcore.kernels.jit import Array, helper, inlined
from simcore.kernels.vectors import LANES, LANES32, Vector, load, store, store_first, widened


class Results(NamedTuple):
    ks: Array  # [rung], ascending
    weights: Array  # [member], under a single weighting
    weightings: Array  # [member, weighting], where there are several
    labels: Array  # [member]
    unweighted: bool  # whether every weight is 1
    tally: Array  # [class or quantity or a spare one, query, weighting]: working space, of LANES × LANES32 each
    edges: Array  # [rung, lane], flat: working space, for the member at each k
    measured: Array  # [rung or rank, lane], flat: working space, for exact distances
    out: Array  # [class or quantity, fit, weighting, rung, query]
    fit: int


PLANE = LANES * LANES32  # of a tally


@inlined
def position_in(out: Array, plane: int, fit: int, weighting: int, rung: int, query: int) -> int:
    _, n_fits, n_weightings, n_rungs, n_queries = out.shape
    return (((plane * n_fits + fit) * n_weightings + weighting) * n_rungs + rung) * n_queries + query


@inlined
def set_tally(tally: Array, at: int, singles: Vector) -> None:
    for half in range(2):
        store(tally, at + half * LANES, widened(singles)[half])


@inlined
def add_to_tally(tally: Array, at: int, singles: Vector) -> None:
    for half in range(2):
        store(tally, at + half * LANES, load(tally, at + half * LANES) + widened(singles)[half])


@helper
def write_weightings(results: Results, rung: int, first: int, query: int, n_queries: int) -> None:
    """Copy the tally to the weightings from `first` and to at most LANES queries from `query`."""
    out = results.out
    count = min(n_queries, LANES)
    turned = results.tally[-1]
    for plane in range(len(out)):
        pack(results.tally[plane], 0, count - 1, 1.0, turned, 0)
        for lane in range(min(LANES32, out.shape[2] - first)):
            at = position_in(out, plane, results.fit, first + lane, rung, query)
            store_first(out, at, load(turned, lane * LANES), count)
