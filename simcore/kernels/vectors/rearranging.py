"""Moving values between lanes, and between the two precisions."""

from typing import Any

from llvmlite import ir
from numba import types

from simcore.kernels.vectors.lanes import INT32, LANES, LANES32, VectorType, emit_shuffle, intrinsic
from simcore.kernels.vectors.memory import emit_address


@intrinsic
def widened(_: Any, vector: Any) -> Any:
    """The first and the second half of float32 lanes, each as a vector of float64."""
    half = VectorType(types.float64)
    result = types.UniTuple(half, 2)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        halves = [emit_shuffle(builder, args[0], range(first, first + LANES)) for first in (0, LANES)]
        return context.make_tuple(
            builder, result, [builder.fpext(each, context.get_value_type(half)) for each in halves]
        )

    return result(vector), build


@intrinsic
def look_up(_: Any, table: Any, positions: Any) -> Any:
    """A float32 table's elements at int32 lanes of positions."""
    result = VectorType(types.float32)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        elements = context.get_value_type(result)
        addresses = []
        for lane in range(LANES32):
            position = builder.sext(builder.extract_element(args[1], INT32(lane)), ir.IntType(64))
            addresses.append(emit_address(context, builder, table, args[0], position, types.float32))
        found = ir.Constant(elements, None)
        for lane, address in enumerate(addresses):
            found = builder.insert_element(found, builder.load(address), INT32(lane))
        return found

    return result(table, positions), build
