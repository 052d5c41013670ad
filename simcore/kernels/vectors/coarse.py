"""Float32 lanes cut to 16 bits, of which a processor compares twice as many at once."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from simcore.kernels.vectors.lanes import INT32_LANES, LANES32, VectorType, emit_fence, int32_constant, intrinsic

# Five bits tell the octave within this range, and eleven the place in the octave.
COARSE_FLOOR = 2.0**-28
COARSE_CEILING = 15.0
COARSE_STEP = 2.0**-11  # relative
_DROPPED_BITS = 12
_MIDDLE = int(np.float32(COARSE_FLOOR * 2**16).view(np.int32)) >> _DROPPED_BITS

_SHORTS = ir.VectorType(ir.IntType(16), LANES32)


@intrinsic
def coarse(_: Any, singles: Any) -> Any:
    """Int16 lanes that never fall as the float32 lanes rise, and within the range rise with every step."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        steps = builder.ashr(builder.bitcast(args[0], INT32_LANES), int32_constant(_DROPPED_BITS))
        steps = builder.sub(steps, int32_constant(_MIDDLE))
        # Unless it is fenced, LLVM subtracts last, and misses the instruction that narrows with saturation.
        steps = builder.bitcast(emit_fence(builder, builder.bitcast(steps, args[0].type)), INT32_LANES)
        for beyond, limit in (("<", int32_constant(-(2**15))), (">", int32_constant(2**15 - 1))):
            steps = builder.select(builder.icmp_signed(beyond, steps, limit), limit, steps)
        return builder.trunc(steps, _SHORTS)

    return VectorType(types.int16)(singles), build


@intrinsic
def minus_one_below(_: Any, left: Any, right: Any) -> Any:
    """Of int16 lanes: −1 where left < right, and 0 elsewhere. That is what the processor's comparison gives."""
    return left(left, left), lambda _, builder, __, args: builder.sext(builder.icmp_signed("<", *args), _SHORTS)
