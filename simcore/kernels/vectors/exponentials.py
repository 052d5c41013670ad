"""exp2 and log in float64 lanes, and a rough exp2 in float32, by polynomials."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from simcore.kernels.jit import REGISTER_BYTES
from simcore.kernels.vectors.lanes import LANES, LANES32, emit_fma, emit_maximum, emit_splat, intrinsic

# exp2 stops here, so that squaring its result cannot give a slow subnormal.
LOWEST_EXPONENT = -500.0
# AVX-512 looks up 16 values in one instruction, which leaves the polynomial a sixteenth of an octave.
TABLE_BITS = 4 if REGISTER_BYTES == 64 else 0
DEGREE = 4 if TABLE_BITS else 8
ROUGH_LOWEST_EXPONENT = -100.0
ROUGH_DEGREE = 4
ROUGH_ERROR = 1e-5  # relative, with the rounding
_REALS = ir.VectorType(ir.DoubleType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)


def _constant(vector: Any, value: float) -> Any:
    return ir.Constant(vector, [float(value)] * vector.count)


def _real(value: float) -> Any:
    return _constant(_REALS, value)


def _integer(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * LANES)


def _bits_of(value: float) -> int:
    return int(np.float64(value).view(np.int64))


def _polynomial(builder: Any, coefficients: list[float], variable: Any) -> Any:
    """Highest power first."""
    result, *rest = (_constant(variable.type, coefficient) for coefficient in coefficients)
    for coefficient in rest:
        result = emit_fma(builder, result, variable, coefficient)
    return result


def _exp2_coefficients(degree: int, reach: float) -> list[float]:
    """For 2^x where |x| ≤ reach. They fit (2^x − 1) / x, so that 2^x is exact at 0."""
    nodes = reach * np.cos(np.pi * (np.arange(degree) + 0.5) / degree)
    return [*np.linalg.solve(np.vander(nodes), np.expm1(nodes * math.log(2)) / nodes), 1.0]


def _look_up(builder: Any, indices: Any) -> Any:
    """The bits of 2^(i/16), less those that shifting i towards the exponent will add."""
    register = ir.VectorType(ir.IntType(64), 8)
    lanes = ir.VectorType(ir.IntType(32), 8)
    bits = (2 ** (np.arange(16) / 16)).view(np.int64) - (np.arange(16) << 48)
    low, high = (ir.Constant(register, half.tolist()) for half in np.split(bits, 2))
    kind = ir.FunctionType(register, [register] * 3)
    permute = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpermi2var.q.512")
    halves = [builder.shuffle_vector(indices, indices, ir.Constant(lanes, [*range(i, i + 8)])) for i in (0, 8)]
    found = [builder.call(permute, [low, half, high]) for half in halves]
    return builder.shuffle_vector(*found, ir.Constant(ir.VectorType(ir.IntType(32), 16), [*range(16)]))


@intrinsic
def exp2(_: Any, value: Any, rate: Any) -> Any:
    """2^(value × rate) for a positive float `rate`: within 1e-11, relative, for exponents up to 1,000."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        rates = emit_splat(builder, args[1], _REALS)
        clamped = emit_maximum(builder, args[0], builder.fdiv(_real(LOWEST_EXPONENT), rates))
        rounder = _real(1.5 * 2 ** (52 - TABLE_BITS))  # adding it leaves the nearest step in the low bits
        rounded = emit_fma(builder, clamped, rates, rounder)
        fraction = emit_fma(builder, clamped, rates, builder.fsub(rounder, rounded))
        steps = builder.bitcast(rounded, _INTEGERS)
        octaves = builder.shl(steps, _integer(52 - TABLE_BITS))
        mantissa = _polynomial(builder, _exp2_coefficients(DEGREE, 0.5 ** (TABLE_BITS + 1)), fraction)
        if TABLE_BITS:
            return builder.fmul(mantissa, builder.bitcast(builder.add(_look_up(builder, steps), octaves), _REALS))
        return builder.bitcast(builder.add(builder.bitcast(mantissa, _INTEGERS), octaves), _REALS)

    return value(value, types.float64), build


@intrinsic
def rough_exp2(_: Any, exponent: Any) -> Any:
    """2^exponent in float32 lanes, within ROUGH_ERROR, for exponents up to 100."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        singles = args[0].type
        integers = ir.VectorType(ir.IntType(32), LANES32)
        clamped = emit_maximum(builder, args[0], _constant(singles, ROUGH_LOWEST_EXPONENT))
        rounder = _constant(singles, 1.5 * 2**23)
        rounded = builder.fadd(clamped, rounder)
        fraction = builder.fsub(clamped, builder.fsub(rounded, rounder))
        octaves = builder.shl(builder.bitcast(rounded, integers), ir.Constant(integers, [23] * LANES32))
        mantissa = _polynomial(builder, _exp2_coefficients(ROUGH_DEGREE, 0.5), fraction)
        return builder.bitcast(builder.add(builder.bitcast(mantissa, integers), octaves), singles)

    return exponent(exponent), build


@intrinsic
def log(_: Any, value: Any) -> Any:
    """The natural logarithm, within 1e-15, of normal numbers and of zero."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], _INTEGERS)
        # The mantissa is brought into [√½, √2), where the series of 2 artanh converges quickly.
        raised = builder.add(bits, _integer(_bits_of(1.0) - _bits_of(0.5**0.5)))
        biased = builder.lshr(raised, _integer(52))
        without_exponent = builder.sub(bits, builder.shl(biased, _integer(52)))
        mantissa = builder.bitcast(builder.add(without_exponent, _integer(_bits_of(1.0))), _REALS)
        octaves = builder.bitcast(builder.or_(biased, builder.bitcast(_real(2**52), _INTEGERS)), _REALS)
        ratio = builder.fdiv(builder.fsub(mantissa, _real(1)), builder.fadd(mantissa, _real(1)))
        series = _polynomial(builder, [2 / odd for odd in range(17, 0, -2)], builder.fmul(ratio, ratio))
        whole = builder.fmul(builder.fsub(octaves, _real(2**52 + 1023)), _real(math.log(2)))
        result = emit_fma(builder, series, ratio, whole)
        return builder.select(builder.fcmp_ordered("==", args[0], _real(0)), _real(-math.inf), result)

    return value(value), build
