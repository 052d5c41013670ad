"""Splitting one large kernel call over threads. Kernels are serial and release the GIL."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

import numba
import numpy as np

from simcore.kernels.jit import Array

# Multiply-adds. Less is not worth a thread; more would keep Ctrl-C waiting.
SMALLEST_PIECE = 2e7
LARGEST_PIECE = 4e9
# A whole number of blocks of lanes on every CPU, so that splitting changes no result.
QUERY_STEP = 32
_limit: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The usable cores, or NUMBA_NUM_THREADS, or OMP_NUM_THREADS, which joblib and clusters set."""
    openmp = os.environ.get("OMP_NUM_THREADS", "")
    cores = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return _limit.get() or max(1, min(cores, int(openmp) if openmp.isdigit() else cores))


@contextmanager
def limit_threads(count: int) -> Iterator[None]:
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def thread_map[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map over all usable threads. The calls themselves stay on one thread each."""
    items = list(items)
    if len(items) <= 1 or thread_count() == 1:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(thread_count(), initializer=_limit.set, initargs=(1,))
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def over_spans(call: Callable[[Array], None], n_fits: int, n_queries: int, work_per_query: float) -> None:
    """Call with spans [first fit, end fit, first query, end query] that cover all the work."""
    work = n_fits * n_queries * work_per_query
    if work < 2 * SMALLEST_PIECE or (work < LARGEST_PIECE and thread_count() == 1):
        call(np.array([0, n_fits, 0, n_queries]))
        return
    n_pieces = int(max(min(thread_count(), work // SMALLEST_PIECE), work // LARGEST_PIECE))
    fit_step = math.ceil(n_fits / n_pieces)
    pieces_per_fit = math.ceil(n_pieces / n_fits)
    query_step = QUERY_STEP * math.ceil(n_queries / (QUERY_STEP * pieces_per_fit))
    spans = [
        np.array([fit, min(fit + fit_step, n_fits), query, min(query + query_step, n_queries)])
        for fit in range(0, n_fits, fit_step)
        for query in range(0, n_queries, query_step)
    ]
    thread_map(call, spans)
