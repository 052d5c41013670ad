"""The vector type, and arithmetic lane by lane.

A vector spans two hardware registers, whatever their width; LLVM splits it. Only 16-bit lanes fit in one. Each
intrinsic returns its signature and a function that builds its instructions.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from simcore.kernels.jit import REGISTER_BYTES, TARGET

Vector = Any
LANES = 2 * REGISTER_BYTES // 8  # of float64
LANES32 = 2 * LANES  # of float32
INT32 = ir.IntType(32)
# Whether one instruction multiplies a register's pairs of 16-bit integers, and adds each pair's products.
HAS_PAIRS = ("+avx512bw" if REGISTER_BYTES == 64 else "+avx2") in TARGET[2].split(",")
INT32_LANES = ir.VectorType(INT32, LANES32)

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int = 0) -> None:
        self.dtype = dtype
        self.lanes = lanes or (LANES if dtype.bitwidth == 64 else LANES32)
        super().__init__(f"Vector[{dtype}, {self.lanes}]")


@extending.register_model(VectorType)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def emit_shuffle(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(INT32, len(lanes)), list(lanes)))


def emit_splat(builder: Any, scalar: Any, vector_type: Any) -> Any:
    first_lane = builder.insert_element(ir.Constant(vector_type, None), scalar, INT32(0))
    return emit_shuffle(builder, first_lane, [0] * vector_type.count)


def emit_maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _emit_minimum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _emit_call(builder: Any, operation: str, *args: Any) -> Any:
    vector = args[0].type
    name = f"llvm.{operation}.v{vector.count}{vector.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(vector, [vector] * len(args)), name)
    return builder.call(function, args)


def emit_fma(builder: Any, *args: Any) -> Any:
    return _emit_call(builder, "fmuladd", *args)


def emit_fence(builder: Any, vector: Any) -> Any:
    """The same vector, but LLVM no longer sees how it was made. It costs no instruction."""
    return _emit_call(builder, "arithmetic.fence", vector)


def int32_constant(value: int) -> Any:
    return ir.Constant(INT32_LANES, [value] * LANES32)


def _emit_pair_products(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    if not HAS_PAIRS:
        lows = [builder.ashr(builder.shl(each, int32_constant(16)), int32_constant(16)) for each in (left, right)]
        highs = [builder.ashr(each, int32_constant(16)) for each in (left, right)]
        return builder.add(addend, builder.add(builder.mul(*lows), builder.mul(*highs)))
    name = "llvm.x86.avx512.pmaddw.d.512" if REGISTER_BYTES == 64 else "llvm.x86.avx2.pmadd.wd"
    shorts = ir.VectorType(ir.IntType(16), LANES32)
    kind = ir.FunctionType(ir.VectorType(INT32, LANES), [shorts, shorts])
    multiply = cgutils.get_or_insert_function(builder.module, kind, name)
    halves = []
    for register in (range(LANES), range(LANES, LANES32)):
        factors = [builder.bitcast(emit_shuffle(builder, each, register), shorts) for each in (left, right)]
        halves.append(builder.call(multiply, factors))
    return builder.add(addend, builder.shuffle_vector(*halves, ir.Constant(INT32_LANES, list(range(LANES32)))))


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    @extending.type_callable(symbol)
    def _(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, VectorType) and left == right else None

    @extending.lower_builtin(symbol, VectorType, VectorType)
    def _(_: Any, builder: Any, signature: Any, args: Any) -> Any:
        prefix = "f" if isinstance(signature.return_type.dtype, types.Float) else ""
        return getattr(builder, prefix + instruction)(*args)


_define_operator(operator.add, "add")
_define_operator(operator.sub, "sub")
_define_operator(operator.mul, "mul")
_define_operator(operator.truediv, "div")


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """The scalar in every lane."""
    result = VectorType(scalar)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return emit_splat(builder, args[0], context.get_value_type(result))

    return result(scalar), build


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    """Where either is NaN, the right one."""
    return left(left, left), lambda _, builder, __, args: emit_maximum(builder, *args)


@intrinsic
def minimum(_: Any, left: Any, right: Any) -> Any:
    """Where either is NaN, the right one."""
    return left(left, left), lambda _, builder, __, args: _emit_minimum(builder, *args)


@intrinsic
def fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left × right + addend. In int32 lanes the factors are `paired`, and their product is the pairs' dot product."""
    emit = _emit_pair_products if left.dtype == types.int32 else emit_fma
    return left(left, left, left), lambda _, builder, __, args: emit(builder, *args)


@intrinsic
def paired(_: Any, low: Any, high: Any) -> Any:
    """Float32 lanes within ±32,767, rounded to 16-bit integers and joined into int32 lanes."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        rounder = ir.Constant(args[0].type, [1.5 * 2**23] * LANES32)  # adding it leaves the integer in the low bits
        low_bits, high_bits = (builder.bitcast(builder.fadd(arg, rounder), INT32_LANES) for arg in args)
        return builder.or_(builder.and_(low_bits, int32_constant(0xFFFF)), builder.shl(high_bits, int32_constant(16)))

    return VectorType(types.int32)(low, high), build


@intrinsic
def as_single(_: Any, integers: Any) -> Any:
    """Integer lanes as float32."""
    singles = ir.VectorType(ir.FloatType(), LANES32)
    return VectorType(types.float32)(integers), lambda _, builder, __, args: builder.sitofp(args[0], singles)


@intrinsic
def in_order(_: Any, left: Any, right: Any) -> Any:
    """The lesser and the greater. Float32 lanes must be positive.

    Their bits are compared as integers, which AMD's processors do twice as fast.
    """
    result = types.UniTuple(left, 2)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        if left.dtype == types.float64:
            return context.make_tuple(builder, result, [_emit_minimum(builder, *args), emit_maximum(builder, *args)])
        bits = [builder.bitcast(arg, ir.VectorType(INT32, left.lanes)) for arg in args]
        extremes = [builder.select(builder.icmp_signed(comparison, *bits), *bits) for comparison in "<>"]
        return context.make_tuple(builder, result, [builder.bitcast(each, args[0].type) for each in extremes])

    return result(left, left), build


@intrinsic
def square_root(_: Any, vector: Any) -> Any:
    return vector(vector), lambda _, builder, __, args: _emit_call(builder, "sqrt", *args)


def _selection(comparison: str, vector: VectorType, chosen: VectorType) -> Any:
    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        left, right, then, otherwise = args
        return builder.select(builder.fcmp_ordered(comparison, left, right), then, otherwise)

    return chosen(vector, vector, chosen, chosen), build


@intrinsic
def where_at_most(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` where left ≤ right; elsewhere, and where either is NaN, `otherwise`."""
    return _selection("<=", left, then)


@intrinsic
def where_equal(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` where left = right; elsewhere, and where either is NaN, `otherwise`."""
    return _selection("==", left, then)


@intrinsic
def lanes_at_most(_: Any, left: Any, right: Any) -> Any:
    """An integer whose bit i is set where lane i of left is at most that of right."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *args), ir.IntType(left.lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(left, left), build


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set. There must be one."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(1))


@intrinsic
def tagged(_: Any, vector: Any, mask: Any, tag: Any) -> Any:
    """float32 lanes, with the bits under the mask replaced by the tag."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kept_bits = emit_splat(builder, builder.trunc(builder.not_(args[1]), INT32), INT32_LANES)
        tags = emit_splat(builder, builder.trunc(args[2], INT32), INT32_LANES)
        cleared = builder.and_(builder.bitcast(args[0], INT32_LANES), kept_bits)
        return builder.bitcast(builder.or_(cleared, tags), args[0].type)

    return vector(vector, types.int64, types.int64), build


@intrinsic
def tags_of(_: Any, vector: Any, mask: Any) -> Any:
    """The bits of float32 lanes under the mask, as int32 lanes."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        masks = emit_splat(builder, builder.trunc(args[1], INT32), INT32_LANES)
        return builder.and_(builder.bitcast(args[0], INT32_LANES), masks)

    return VectorType(types.int32)(vector, types.int64), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        rest = args[0]
        while half := rest.type.count // 2:
            low = emit_shuffle(builder, rest, range(half))
            high = emit_shuffle(builder, rest, range(half, 2 * half))
            rest = builder.fadd(low, high)
        return builder.extract_element(rest, INT32(0))

    return vector.dtype(vector), build
