"""Explicit LLVM vectors for Numba.

A vector spans two hardware registers, whatever their width; LLVM splits it. Positions are flat, unchecked
offsets into C-contiguous arrays.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from simcore.kernels.jit import REGISTER_BYTES, Array, allocator

Vector = Any
LANES = 2 * REGISTER_BYTES // 8
NARROW_LANES = 2 * LANES  # of float32

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
_INT32 = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = 16 * REGISTER_BYTES // dtype.bitwidth
        super().__init__(f"Vector[{dtype}]")


@extending.register_model(VectorType)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    address = builder.gep(data, [args[1]], inbounds=True)
    return builder.bitcast(address, context.get_value_type(pointee).as_pointer())


def _reader(array: Any, result: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, result)
        return builder.load(address, align=array.dtype.bitwidth // 8)

    return result(array, types.intp), build


def _writer(array: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, value)
        builder.store(args[2], address, align=array.dtype.bitwidth // 8)
        return context.get_dummy_value()

    return types.none(array, types.intp, value), build


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    return _reader(array, VectorType(array.dtype))


@intrinsic
def store(_: Any, array: Any, position: Any, value: Any) -> Any:
    return _writer(array, VectorType(array.dtype))


@intrinsic
def get(_: Any, array: Any, position: Any) -> Any:
    """One element, without the test for a negative index that slows hot scalar loops."""
    return _reader(array, array.dtype)


@intrinsic
def put(_: Any, array: Any, position: Any, value: Any) -> Any:
    return _writer(array, array.dtype)


def _shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT32, len(lanes)), list(lanes)))


def _broadcast(builder: Any, scalar: Any, vector: Any) -> Any:
    return _shuffle(builder, builder.insert_element(ir.Constant(vector, None), scalar, _INT32(0)), [0] * vector.count)


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """The scalar in every lane."""
    result = VectorType(scalar)
    return result(scalar), lambda context, builder, _, args: _broadcast(
        builder, args[0], context.get_value_type(result)
    )


def _masked(builder: Any, name: str, result: Any, args: Any, vector: Any, count: Any) -> Any:
    """A load or store of the first `count` lanes, which touches no memory beyond them."""
    lanes, integers = vector.count, ir.VectorType(_INT32, vector.count)
    count = builder.trunc(
        builder.select(builder.icmp_signed("<", count, count.type(lanes)), count, count.type(lanes)), _INT32
    )
    mask = builder.icmp_signed("<", ir.Constant(integers, list(range(lanes))), _broadcast(builder, count, integers))
    args = [*args, _INT32(4), mask] + [ir.Constant(vector, None)] * (name == "load")
    kind = ir.FunctionType(result, [arg.type for arg in args])
    name = f"llvm.masked.{name}.v{lanes}{vector.element.intrinsic_name}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@intrinsic
def load_first(_: Any, array: Any, position: Any, count: Any) -> Any:
    """Lanes from `count` on are zero."""
    result = VectorType(array.dtype)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(result)
        return _masked(builder, "load", vector, [_address(context, builder, signature, args, result)], vector, args[2])

    return result(array, types.intp, types.intp), build


@intrinsic
def store_first(_: Any, array: Any, position: Any, value: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, value)
        # A masked store is slow on some processors, so whole vectors avoid it.
        with builder.if_else(builder.icmp_signed(">=", args[3], args[3].type(value.lanes)), likely=True) as (
            whole,
            part,
        ):
            with whole:
                builder.store(args[2], address, align=4)
            with part:
                _masked(builder, "store", ir.VoidType(), [args[2], address], args[2].type, args[3])
        return context.get_dummy_value()

    return types.none(array, types.intp, value, types.intp), build


def _lanewise(build: Callable[..., Any]) -> Callable[..., Any]:
    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        return left(left, left), lambda _, builder, __, args: build(builder, *args)

    return operation


def _overload(symbol: Callable[..., Any], instruction: str) -> None:
    @extending.type_callable(symbol)
    def _(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, VectorType) and left == right else None

    @extending.lower_builtin(symbol, VectorType, VectorType)
    def _(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args)


_overload(operator.add, "fadd")
_overload(operator.sub, "fsub")
_overload(operator.mul, "fmul")
_overload(operator.truediv, "fdiv")


def emit_maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


maximum = _lanewise(emit_maximum)
minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


def emit_fma(builder: Any, *args: Any) -> Any:
    vector = args[0].type
    name = f"llvm.fmuladd.v{vector.count}{vector.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(vector, [vector] * 3), name)
    return builder.call(function, args)


@intrinsic
def fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left × right + addend."""
    return left(left, left, left), lambda _, builder, __, args: emit_fma(builder, *args)


def _selector(comparison: str) -> Callable[..., Any]:
    @intrinsic
    def select(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, args[0], args[1]), args[2], args[3])

        return left(left, left, left, left), build

    return select


where_at_most = _selector("<=")
where_equal = _selector("==")


@intrinsic
def lanes_at_most(_: Any, left: Any, right: Any) -> Any:
    """Bit i is set where lane i of left is at most that of right."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *args), ir.IntType(left.lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(left, left), build


@intrinsic
def tagged(_: Any, vector: Any, mask: Any, tag: Any) -> Any:
    """float32 lanes, with the bits under the mask replaced by the tag."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        integers = ir.VectorType(_INT32, vector.lanes)
        kept, added = (
            _broadcast(builder, builder.trunc(bits, _INT32), integers) for bits in (builder.not_(args[1]), args[2])
        )
        return builder.bitcast(builder.or_(builder.and_(builder.bitcast(args[0], integers), kept), added), args[0].type)

    return vector(vector, types.int64, types.int64), build


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(1))


@intrinsic
def width(_: Any, array: Any) -> Any:
    """The lanes in a vector of this array's type."""
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, VectorType(array.dtype).lanes)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        rest = args[0]
        while half := rest.type.count // 2:
            low, high = range(half), range(half, 2 * half)
            rest = builder.fadd(_shuffle(builder, rest, low), _shuffle(builder, rest, high))
        return builder.extract_element(rest, _INT32(0))

    return vector.dtype(vector), build


@allocator
def aligned(size: int, dtype: Any) -> Array:
    """Uninitialised memory that starts on a cache line."""
    memory = np.empty(size + 16, dtype)
    skip = (64 - np.int64(memory.ctypes.data) % 64) // memory.itemsize
    return memory[skip : skip + size]
