"""Loading and storing vectors and single elements.

A position is a flat offset into a C-contiguous array of any shape. It is checked only under NUMBA_BOUNDSCHECK=1.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from simcore.kernels.jit import BOUNDS_CHECKED, REGISTER_BYTES, Array, allocator, inlined
from simcore.kernels.vectors.lanes import INT32, Vector, VectorType, emit_fence, emit_splat, intrinsic, splat

CACHE_LINE = 64  # bytes


def emit_address(
    context: Any, builder: Any, kind: Any, value: Any, position: Any, pointee: Any, count: Any = None
) -> Any:
    """Of a position in an array of that kind, where a whole pointee is used, or its first `count` lanes."""
    array = context.make_array(kind)(context, builder, value)
    if BOUNDS_CHECKED:
        if count is None:
            count = position.type(getattr(pointee, "lanes", 1))
        last = builder.add(position, builder.sub(count, count.type(1)))
        with builder.if_then(builder.icmp_signed("!=", count, count.type(0))):  # no lanes touch no memory
            cgutils.do_boundscheck(context, builder, position, array.nitems)
            cgutils.do_boundscheck(context, builder, last, array.nitems)
    address = builder.gep(array.data, [position], inbounds=True)
    return builder.bitcast(address, context.get_value_type(pointee).as_pointer())


def _reader(array: Any, result: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = emit_address(context, builder, array, args[0], args[1], result)
        return builder.load(address, align=array.dtype.bitwidth // 8)

    return result(array, types.intp), build


def _writer(array: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = emit_address(context, builder, array, args[0], args[1], value)
        stored = args[2]
        if isinstance(value, VectorType) and isinstance(value.dtype, types.Float):
            stored = emit_fence(builder, stored)  # or a minimum in place becomes a masked store, which is slow on AMD
        builder.store(stored, address, align=array.dtype.bitwidth // 8)
        return context.get_dummy_value()

    return types.none(array, types.intp, value), build


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    return _reader(array, VectorType(array.dtype))


@intrinsic
def store(_: Any, array: Any, position: Any, value: Any) -> Any:
    return _writer(array, VectorType(array.dtype))


def _register_of(array: Any) -> VectorType:
    return VectorType(array.dtype, VectorType(array.dtype).lanes // 2)


@intrinsic
def load_register(_: Any, array: Any, position: Any) -> Any:
    """Half a vector, for work on so many values that whole vectors would not stay in the registers."""
    return _reader(array, _register_of(array))


@intrinsic
def store_register(_: Any, array: Any, position: Any, value: Any) -> Any:
    return _writer(array, _register_of(array))


@intrinsic
def get(_: Any, array: Any, position: Any) -> Any:
    """One element, without the test for a negative index that slows hot scalar loops."""
    return _reader(array, array.dtype)


@intrinsic
def put(_: Any, array: Any, position: Any, value: Any) -> Any:
    return _writer(array, array.dtype)


def emit_at_most(builder: Any, count: Any, lanes: int) -> Any:
    return builder.select(builder.icmp_signed("<", count, count.type(lanes)), count, count.type(lanes))


def emit_masked(builder: Any, operation: str, args: list[Any], vector: Any, count: Any) -> Any:
    """A "load" or "store" of the first `count` lanes, which touches no memory beyond them."""
    integers = ir.VectorType(INT32, vector.count)
    counts = emit_splat(builder, builder.trunc(count, INT32), integers)
    mask = builder.icmp_signed("<", ir.Constant(integers, list(range(vector.count))), counts)
    args = [*args, INT32(4), mask]  # 4 is the alignment
    result = ir.VoidType()
    if operation == "load":
        args.append(ir.Constant(vector, None))  # the lanes that are not loaded
        result = vector
    function_type = ir.FunctionType(result, [arg.type for arg in args])
    name = f"llvm.masked.{operation}.v{vector.count}{vector.element.intrinsic_name}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), args)


def emit_load_first(builder: Any, address: Any, vector: Any, count: Any) -> Any:
    """Without AVX-512 a mask takes several instructions to make, so whole vectors avoid it."""
    if REGISTER_BYTES == 64:
        return emit_masked(builder, "load", [address], vector, count)
    loaded = cgutils.alloca_once(builder, vector)
    is_whole = builder.icmp_signed(">=", count, count.type(vector.count))
    with builder.if_else(is_whole, likely=True) as (whole, part):
        with whole:
            builder.store(builder.load(address, align=4), loaded)
        with part:
            builder.store(emit_masked(builder, "load", [address], vector, count), loaded)
    return builder.load(loaded)


@intrinsic
def load_first(_: Any, array: Any, position: Any, count: Any) -> Any:
    """Load at most `count` lanes. The others are zero."""
    result = VectorType(array.dtype)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        lanes = emit_at_most(builder, args[2], result.lanes)
        address = emit_address(context, builder, array, args[0], args[1], result, lanes)
        return emit_load_first(builder, address, context.get_value_type(result), lanes)

    return result(array, types.intp, types.intp), build


@intrinsic
def store_first(_: Any, array: Any, position: Any, value: Any, count: Any) -> Any:
    """Store at most `count` lanes."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        _, _, vector, wanted = args
        lanes = emit_at_most(builder, wanted, value.lanes)
        address = emit_address(context, builder, array, args[0], args[1], value, lanes)
        # A masked store is slow on some processors, so whole vectors avoid it.
        is_whole = builder.icmp_signed(">=", wanted, wanted.type(value.lanes))
        with builder.if_else(is_whole, likely=True) as (whole, part):
            with whole:
                builder.store(vector, address, align=4)
            with part:
                emit_masked(builder, "store", [vector, address], vector.type, lanes)
        return context.get_dummy_value()

    return types.none(array, types.intp, value, types.intp), build


@intrinsic
def width(_: Any, array: Any) -> Any:
    """The lanes in a vector of this array's type."""
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, VectorType(array.dtype).lanes)


@allocator
def aligned(size: int, dtype: Any) -> Array:
    """Uninitialised memory that starts on a cache line."""
    memory = np.empty(size + CACHE_LINE // 4, dtype)
    skip = (CACHE_LINE - np.int64(memory.ctypes.data) % CACHE_LINE) // memory.itemsize
    return memory[skip : skip + size]


@inlined
def load_broadcast(values: Array, row: int, first: int, count: int) -> Vector:
    """At most `count` lanes from `first`, along the last axis of a row. An axis of length 1 fills every lane."""
    length = values.shape[-1]
    return load_first(values, row * length + first, count) if length > 1 else splat(get(values, row))
