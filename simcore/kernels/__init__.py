"""Numba only: arrays and scalars in, arrays out. The first call loads or compiles every kernel."""

from simcore.kernels import decisions, density, downdates, moments, narrowing, neighbours, passes, thresholds, whitening

__all__ = [
    "decisions",
    "density",
    "downdates",
    "moments",
    "narrowing",
    "neighbours",
    "passes",
    "thresholds",
    "whitening",
]
