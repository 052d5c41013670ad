"""From one class's kernel sums to ln of its prior × density."""

from typing import NamedTuple

import numpy as np

from simcore.kernels.distances.inputs import place_of
from simcore.kernels.jit import Array, Int2, Real2, Real3, inlined, kernel
from simcore.kernels.vectors import (
    LANES,
    Vector,
    fma,
    get,
    load_broadcast,
    load_first,
    log,
    splat,
    store,
    store_first,
    where_at_most,
)


class ClassTerms(NamedTuple):
    """Each is [design or 1, query or 1]."""

    log_priors: Real2
    log_dets: Real2
    adaptation: Real2  # what the adaptive metric adds to the log determinants
    class_sizes: Real2


class KernelSizes(NamedTuple):
    sizes: Real2  # [design or 1, rung]
    dims: Int2  # [design or 1, 1]
    log_integrals: Real2  # [design or 1, 1]: of the kernel at size 1
    gaussian_offsets: bool  # whether the priors and determinants are divided by 1 + size²


@inlined
def _at_queries(term: Array, design: int, first: int, count: int) -> Vector:
    return load_broadcast(term, place_of(term, design), first, count)


@kernel
def to_log_densities(terms: ClassTerms, kernels: KernelSizes, log_sums: Real3) -> None:
    """Change log_sums[design, rung, query] in place."""
    n_designs, n_rungs, n_queries = log_sums.shape
    log_volumes = np.empty(n_rungs + LANES)
    dampings = np.empty(n_rungs + LANES)
    one = splat(1.0)
    for design in range(n_designs):
        fit = place_of(kernels.sizes, design)
        if fit == design:
            dim = splat(float(kernels.dims[fit, 0]))
            log_integral = splat(kernels.log_integrals[fit, 0])
            for rung in range(0, n_rungs, LANES):
                size = load_first(kernels.sizes, fit * n_rungs + rung, n_rungs - rung)
                store(log_volumes, rung, fma(dim, log(size), log_integral))
                store(dampings, rung, one / fma(size, size, one) if kernels.gaussian_offsets else one)
        log_size = splat(0.0)
        for first in range(0, n_queries, LANES):
            count = n_queries - first
            if first == 0 or terms.class_sizes.shape[1] > 1:
                class_size = _at_queries(terms.class_sizes, design, first, count)
                log_size = where_at_most(class_size, splat(0.0), splat(np.inf), log(class_size))
            log_divisor = fma(splat(0.5), _at_queries(terms.adaptation, design, first, count), log_size)
            log_prior = _at_queries(terms.log_priors, design, first, count)
            level = fma(splat(-0.5), _at_queries(terms.log_dets, design, first, count), log_prior)
            for rung in range(n_rungs):
                at = (design * n_rungs + rung) * n_queries + first
                added = level * splat(get(dampings, rung)) - splat(get(log_volumes, rung)) - log_divisor
                store_first(log_sums, at, load_first(log_sums, at, count) + added, count)
