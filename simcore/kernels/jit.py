"""The JIT options, and the array types that kernels are annotated with."""

import threading
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, NamedTuple, cast, get_type_hints

import llvmlite
import numba
import numpy as np
from numba import types
from numba.core.registry import cpu_target
from numpy.typing import NDArray

from simcore.kernels.cache import cache_folder, fingerprint

Array = NDArray[Any]
Real1 = Annotated[Array, types.float64[::1]]
Real2 = Annotated[Array, types.float64[:, ::1]]
Real3 = Annotated[Array, types.float64[:, :, ::1]]
Real4 = Annotated[Array, types.float64[:, :, :, ::1]]
Real5 = Annotated[Array, types.float64[:, :, :, :, ::1]]
Single1 = Annotated[Array, types.float32[::1]]
Single2 = Annotated[Array, types.float32[:, ::1]]
Single3 = Annotated[Array, types.float32[:, :, ::1]]
Int1 = Annotated[Array, types.int64[::1]]
Int2 = Annotated[Array, types.int64[:, ::1]]
Int3 = Annotated[Array, types.int64[:, :, ::1]]
Bool1 = Annotated[Array, types.boolean[::1]]
Bool2 = Annotated[Array, types.boolean[:, ::1]]
Generator = Annotated[np.random.Generator, types.npy_rng]
ABSENT: Array = np.empty((1, 0, 0))  # in place of an optional array
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}

TARGET = cpu_target.target_context.codegen().magic_tuple()
_FEATURES = TARGET[2].split(",")
REGISTER_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
BOUNDS_CHECKED = bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]
CACHE_NAME = fingerprint(TARGET, BOUNDS_CHECKED, numba.__version__, llvmlite.__version__, np.__version__)

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_njit: Any = numba.njit  # its stubs lack the options below
_kernels: list[Any] = []
_loading = threading.Lock()
_loaded = threading.Event()


def kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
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
            return dispatcher(*map(_writable, args))

    return cast(Callable[P, R], call)


def _writable(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return type(argument)(*map(_writable, argument))
    return np.require(argument, requirements="W") if isinstance(argument, np.ndarray) else argument


def _internal[**P, R](function: Callable[P, R], **options: bool) -> Callable[P, R]:
    """Numba would compile a function anew for each constant that it is passed. This one is compiled once per type."""
    dispatcher = _njit(**_OPTIONS, **options, no_cpython_wrapper=True)(function)
    template_for = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, keywords: template_for(tuple(map(types.unliteral, args)), keywords)
    return dispatcher


def helper[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A function that only kernels call. It counts no references, and so can neither allocate nor return an array."""
    return _internal(function, _nrt=False, forceinline=False)  # or it would inherit that from an inlined caller


def inlined[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A helper whose vectors must stay in registers."""
    return _internal(function, _nrt=False, forceinline=True)


def allocator[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A helper that returns new arrays."""
    return _internal(function)


class Span(NamedTuple):
    first_fit: int
    end_fit: int
    first_query: int
    end_query: int


@inlined
def read_span(span: Array) -> Span:
    """Callers pass a span as an array, which Numba takes a microsecond sooner than a named tuple."""
    return Span(span[0], span[1], span[2], span[3])


def load_kernels(before_compiling: Callable[[], None] = lambda: None) -> None:
    """Load every kernel from the cache, or compile them all into it."""
    with _loading:
        if not _loaded.is_set():
            with cache_folder(CACHE_NAME) as folder:
                if folder is None or folder.name != CACHE_NAME:
                    before_compiling()
                _compile(folder)
            _loaded.set()


def _numba_type(hint: Any) -> Any:
    """Of a scalar, one of the array types above, or a named tuple of those."""
    if hint in _SCALARS:
        return _SCALARS[hint]
    if hasattr(hint, "_fields"):
        return types.BaseTuple.from_types(_annotated_types(hint), hint)
    return hint.__metadata__[0]


def _annotated_types(owner: Any) -> tuple[Any, ...]:
    """Of a function's parameters or a named tuple's fields."""
    hints = get_type_hints(owner, include_extras=True)
    return tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")


def _compile(folder: Path | None) -> None:
    for dispatcher in _kernels:
        if dispatcher.signatures:  # before an interruption
            continue
        if folder is not None:
            users_folder = numba.config.CACHE_DIR  # type: ignore[attr-defined]
            numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
            try:
                dispatcher.enable_caching()
            finally:
                numba.config.CACHE_DIR = users_folder  # type: ignore[attr-defined]
        try:
            dispatcher.compile(_annotated_types(dispatcher.py_func))
        except OSError:
            if not dispatcher.signatures:  # otherwise only saving it failed, as on a full disk
                raise
        dispatcher.disable_compile()
