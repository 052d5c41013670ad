"""Numba only: arrays and scalars in, arrays out. Importing this package loads or compiles every kernel."""

from simcore.kernels import cache, decisions, density, jit, moments, neighbours, thresholds, whitening

with cache.cache_folder(jit.CACHE_NAME) as _folder:
    jit.compile_kernels(_folder)

__all__ = ["decisions", "density", "moments", "neighbours", "thresholds", "whitening"]
