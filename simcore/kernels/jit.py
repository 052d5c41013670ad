"""The JIT options, and the array types that kernels are annotated with."""

import threading
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar, cast, get_type_hints

import llvmlite
import numba
import numpy as np
from numba import types
from numba.core.registry import cpu_target
from numpy.typing import NDArray

from simcore.kernels.cache import cache_folder, fingerprint

P = ParamSpec("P")
R = TypeVar("R")

Array = NDArray[Any]
Real1 = Annotated[Array, types.float64[::1]]
Real2 = Annotated[Array, types.float64[:, ::1]]
Real3 = Annotated[Array, types.float64[:, :, ::1]]
Real4 = Annotated[Array, types.float64[:, :, :, ::1]]
Real5 = Annotated[Array, types.float64[:, :, :, :, ::1]]
Narrow2 = Annotated[Array, types.float32[:, ::1]]
Narrow3 = Annotated[Array, types.float32[:, :, ::1]]
Narrow4 = Annotated[Array, types.float32[:, :, :, ::1]]
Int1 = Annotated[Array, types.int64[::1]]
Int2 = Annotated[Array, types.int64[:, ::1]]
Bool1 = Annotated[Array, types.boolean[::1]]
Bool2 = Annotated[Array, types.boolean[:, ::1]]
ABSENT = np.empty((1, 0, 0))  # in place of an optional array
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}

TARGET = cpu_target.target_context.codegen().magic_tuple()
_FEATURES = TARGET[2].split(",")
REGISTER_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
CACHE_NAME = fingerprint(TARGET, numba.__version__, llvmlite.__version__, np.__version__)

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_njit: Any = numba.njit  # its stubs lack the options below
_kernels: list[Any] = []
_loading, _loaded = threading.Lock(), threading.Event()


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A function that Python calls. It is compiled once, for the types in its annotations."""
    dispatcher = _njit(**_OPTIONS)(function)
    _kernels.append(dispatcher)

    @wraps(function)
    def call(*args: Any) -> R:
        if not _loaded.is_set():
            load_kernels()
        try:
            return dispatcher(*args)
        except TypeError:  # a read-only array, as from a memory map, is another type to Numba; outputs never are
            return dispatcher(*(np.require(arg, requirements="W") if np.ndim(arg) else arg for arg in args))

    return cast(Callable[P, R], call)


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """A function that only kernels call. It cannot allocate, and so counts no references."""
    return _njit(**_OPTIONS, _nrt=False, no_cpython_wrapper=True)(function)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A helper whose vectors must stay in registers."""
    return _njit(**_OPTIONS, _nrt=False, no_cpython_wrapper=True, forceinline=True)(function)


def allocator(function: Callable[P, R]) -> Callable[P, R]:
    """A helper that returns new arrays."""
    return _njit(**_OPTIONS, no_cpython_wrapper=True)(function)


def load_kernels(before_compiling: Callable[[], None] = lambda: None) -> None:
    """Load every kernel from the cache, or compile them all into it."""
    with _loading:
        if not _loaded.is_set():
            with cache_folder(CACHE_NAME) as folder:
                if folder is None or folder.name != CACHE_NAME:
                    before_compiling()
                _compile(folder)
            _loaded.set()


def _compile(folder: Path | None) -> None:
    for dispatcher in _kernels:
        if dispatcher.signatures:  # before an interruption
            continue
        hints = get_type_hints(dispatcher.py_func, include_extras=True)
        del hints["return"]
        signature = tuple(_SCALARS.get(hint) or hint.__metadata__[0] for hint in hints.values())
        if folder is not None:
            users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)  # type: ignore[attr-defined]
            try:
                dispatcher.enable_caching()
            finally:
                numba.config.CACHE_DIR = users_folder  # type: ignore[attr-defined]
        try:
            dispatcher.compile(signature)
        except OSError:
            if not dispatcher.signatures:  # otherwise only saving it failed, as on a full disk
                raise
        dispatcher.disable_compile()
